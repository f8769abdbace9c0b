// A tenant's modules: upload, list and delete.
import { asApiError, call } from "../api.js";
import { bytes, shortDigest } from "../format.js";
import { field, heading, when } from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { filePicker, useDrop } from "../parts/dropzone.js";
import { empty, loaded } from "../parts/states.js";
import { table } from "../parts/table.js";
import { toast } from "../parts/toasts.js";
import { refresh, useGet } from "../poll.js";
import { link, route } from "../route.js";
import { may } from "../session.js";
import { el } from "../view.js";

/** @param {File} file */
const suggestedName = (file) =>
  file.name
    .replace(/\.wasm$/i, "")
    .replace(/[^\w.-]+/g, "-")
    .replace(/^[_.-]+/, "")
    .slice(0, 128);

/** @param {File[]} files */
function askUpload(files) {
  const { tenant } = route.get();
  const uploaded = new Set();
  ask({
    title: files.length > 1 ? `Upload ${files.length} modules` : "Upload a module",
    verb: "Upload",
    content: [
      el("p.muted", "Each is checked, and becomes the newest version of its name. Running topologies keep the version that they have."),
      files.map((file, index) =>
        field(
          `Name for ${file.name} (${bytes(file.size)})`,
          el("input", { name: index, required: true, defaultValue: suggestedName(file) }),
        ),
      ),
    ],
    async submit(fields) {
      for (const [index, file] of files.entries()) {
        if (uploaded.has(file)) continue;
        const dismiss = toast("busy", `Uploading and checking ${file.name}`);
        try {
          /** @type {Api.Upload} */
          const { name, digest } = await call("PUT", ["modules", String(fields.get(String(index))).trim()], { body: file, tenant });
          uploaded.add(file);
          toast("good", `Uploaded ${shortDigest(`${name}@${digest}`)}`);
          refresh();
        } catch (thrown) {
          throw Object.assign(asApiError(thrown), { message: `${file.name}: ${asApiError(thrown).message}` });
        } finally {
          dismiss();
        }
      }
    },
  });
}

/** @param {{name: string, digest: string}} version */
function askDelete({ name, digest }) {
  ask({
    title: `Delete ${shortDigest(`${name}@${digest}`)}?`,
    verb: "Delete",
    dangerous: true,
    content: el("p", "No topology can be rolled back to a version that needs it, until it is uploaded again."),
    submit: () => call("DELETE", ["modules", name], { query: { digest } }).then(refresh),
  });
}

export function Modules() {
  /** @type {import("../poll.js").Polled<Api.Modules>} */
  const polled = useGet(["modules"], 10);
  const drop = useDrop(askUpload);
  return [
    heading("Modules", "WebAssembly that topologies can name as a spout or a bolt"),
    may("deployer") &&
      el(
        "div.dropzone",
        drop,
        el("strong", "Drop .wasm files here"),
        el("span.muted", "or"),
        filePicker("Choose files", { accept: ".wasm", multiple: true }, askUpload),
      ),
    loaded(polled, ({ modules }) => el("div.card", listing(modules))),
  ];
}

/** @param {Api.Module[]} modules */
function listing(modules) {
  if (!modules.length)
    return empty("No modules yet", [el("code", "shamal build"), " makes one, and ", el("code", "shamal deploy"), " uploads it for you."]);
  const rows = modules.flatMap(({ name, versions }) => versions.map((version, age) => ({ name, age, ...version })));
  return table(rows, ({ name, digest }) => name + digest, [
    ["Name", ({ name, age }) => (age ? el("span.muted", `${name} (older)`) : el("b", name))],
    ["Digest", ({ digest }) => el("code", { title: digest }, shortDigest(digest)), "minor"],
    ["Interface", ({ abi }) => (abi ? `ABI ${abi}` : "stdio"), "minor"],
    [
      "Used by",
      ({ used_by: users }) => (users.length ? users.map((name) => [el("a", { href: link(["topologies", name]) }, name), " "]) : "–"),
      "text",
    ],
    ["Size", ({ size }) => bytes(size), "number"],
    ["Uploaded", ({ uploaded }) => when(uploaded), "number minor"],
    may("deployer") && [
      el("span.unseen", "Actions"),
      (row) =>
        el(
          "button.small.bad",
          { disabled: row.used_by.length > 0, title: row.used_by.length ? "A topology uses it" : undefined, onClick: () => askDelete(row) },
          "Delete",
        ),
      "number",
    ],
  ]);
}
