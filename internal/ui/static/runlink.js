// The link that `shamal run --ui` prints, which carries its token.
import { asApiError, call } from "./api.js";
import { toast } from "./parts/toasts.js";
import { replace } from "./route.js";
import { session, signIn } from "./session.js";

/** A cluster's token is never taken: whoever sent the link would get all that its reader went on to upload or deploy. */
export async function followRunLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  replace(location.pathname);
  let refusal = "The token in this link was ignored: a link cannot sign you in to a cluster.";
  try {
    /** @type {Api.Whoami} */
    const who = await call("GET", ["whoami"], { token, tenant: "" });
    if (who.local) return signIn(token, who, false);
  } catch (thrown) {
    refusal = asApiError(thrown).message;
  }
  if (session.get().token) toast("bad", refusal);
  else session.set({ token: "", refusal });
}
