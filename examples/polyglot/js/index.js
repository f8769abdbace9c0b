import { bolt, Reject } from "shamal";

export default bolt({
  // An int64 arrives as a bigint, so all 64 bits count.
  input: { n: "int64", text: "string", via: ["string"] },
  fields: ["n", "text", "via"],
  execute({ n, text, via }, out) {
    if (n === 2n ** 63n - 1n) throw new Reject("n is too large to add one to");
    out.emit({ n: n + 1n, text, via: [...via, "js"] });
  },
});
