// Usage: node declarations.js OPENAPI.json. Writes the types that tsc checks the UI against: the API's, as the
// namespace Api, so that a renamed field fails lint, and those of the vendored libraries.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

/** @type {(key: string, value: unknown) => unknown} */
function asRead(key, value) {
  // static/api.js reads a null list as an empty one.
  if (key === "type" && Array.isArray(value)) return value.find((type) => type !== "null");
  return key === "$ref" ? String(value).replace("components/schemas", "definitions") : value;
}

const definitions = JSON.parse(readFileSync(process.argv[2], "utf8"), asRead).components.schemas;
const types = await compile({ type: "object", definitions }, "Document", { unreachableDefinitions: true, format: false });
writeFileSync("static/schemas.d.ts", `declare namespace Api {\n${types}}\n`);

for (const [file, name] of Object.entries({ preact: "preact", hooks: "preact/hooks", dagre: "@dagrejs/dagre" })) {
  writeFileSync(`static/vendor/${file}.d.ts`, `export * from "${name}";\n`);
}
writeFileSync("static/vendor/uplot.d.ts", `export { default } from "uplot";\n`);
