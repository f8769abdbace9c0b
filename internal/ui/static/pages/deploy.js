// Starts or upgrades a topology from its file's text.
import { ApiError, asApiError, call, settle } from "../api.js";
import { bytes } from "../format.js";
import { card, checkbox, field, heading } from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { filePicker, useDrop } from "../parts/dropzone.js";
import { Editor, problemsIn } from "../parts/editor.js";
import { empty, loaded, notice } from "../parts/states.js";
import { toast } from "../parts/toasts.js";
import { useGet } from "../poll.js";
import { go, link, route, stayed } from "../route.js";
import { may } from "../session.js";
import { useEffect, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { el, withFields } from "../view.js";

/** @import {Polled} from "../poll.js" */

const largestFile = 1 << 20;
const sample = `name: hello

spouts:
  numbers:
    uses: generate
    config: {rate: 20}

bolts:
  print:
    uses: stdout    # or, for an uploaded module, module: NAME
    inputs:
      - {from: numbers}
`;

/** Edits outlast a visit to another page, such as to upload a module that the file needs. */
const drafts = /** @type {Map<string, string>} */ (new Map());

/** @param {{name?: string}} props */
export function Deploy({ name }) {
  /** @type {Polled<Api.Deploy>} */
  const running = useGet(name && may("deployer") ? ["topologies", name, "source"] : undefined, Infinity);
  if (!may("deployer")) return empty("This token may not deploy", "It needs the role deployer.");
  if (!name) return [heading("Deploy", "Write a topology file here, or drop one on the editor"), h(Form, { start: { source: sample } })];
  return [
    heading(`Upgrade ${name}`, "The running version stays until this one has opened"),
    loaded(running, (start) => h(Form, { start, upgrading: name })),
  ];
}

/** @param {string} source */
function nameIn(source) {
  try {
    return String(JSON.parse(source).name ?? "");
  } catch {
    return /^["']?name["']?\s*:\s*["']?([^\s"'#]+)/m.exec(source)?.[1] ?? "";
  }
}

/** @type {(fields: FormData, source: string, file: string) => Api.Deploy} */
function requestOf(fields, source, file) {
  const lines = (/** @type {string} */ key) =>
    String(fields.get(key))
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  const modules = lines("modules").map((line) => {
    const [, component, module] = /^([^=]+?)\s*=\s*(.+)$/.exec(line) ?? [];
    if (!module) throw new ApiError("bad_request", `Module overrides has "${line}"; write COMPONENT=MODULE.`);
    return [component, module];
  });
  return { source, file, dir: lines("dir")[0], set: lines("set"), modules: Object.fromEntries(modules), inactive: fields.has("inactive") };
}

/** @param {{start: Api.Deploy, upgrading?: string}} props */
function Form({ start, upgrading }) {
  const draft = `${route.get().tenant}/${upgrading ?? ""}/${start.source}`;
  const [source, setSource] = useState(drafts.get(draft) ?? start.source);
  const [file, setFile] = useState(start.file ?? "topology.yaml");
  const [{ busy, refusal }, setState] = useState({ busy: "", refusal: "" });
  useEffect(() => void drafts.set(draft, source), [source]);

  async function open(/** @type {File[]} */ [chosen]) {
    if (chosen.size > largestFile)
      return setState({
        busy: "",
        refusal: `${chosen.name} has ${bytes(chosen.size)}, and a topology file may have ${bytes(largestFile)}.`,
      });
    setSource((await chosen.text()).replace(/\r\n?/g, "\n"));
    setFile(chosen.name);
    setState({ busy: "", refusal: "" });
  }

  async function deploy(/** @type {string} */ name, /** @type {FormData} */ fields) {
    const [here, { tenant }] = [stayed(), route.get()];
    setState({ busy: "Checking", refusal: "" });
    try {
      const change = await call("PUT", ["topologies", name], { body: requestOf(fields, source, file) });
      const done = await settle(tenant, name, change, ({ unplaced }) =>
        setState({ busy: unplaced ?? "Compiling modules and starting workers", refusal: "" }),
      );
      drafts.delete(draft);
      toast("good", `Deployed ${name}, version ${done.version}`);
      if (here()) go(link(["topologies", name]));
    } catch (thrown) {
      setState({ busy: "", refusal: asApiError(thrown).message });
      if (!here()) toast("bad", `${name}: ${asApiError(thrown).message}`);
    }
  }

  const onSubmit = withFields(async (fields) => {
    const name = upgrading ?? (String(fields.get("name")).trim() || nameIn(source));
    if (!name) return setState({ busy: "", refusal: "The topology has no name: give it one in the file, or in the field Name." });
    if (upgrading) return deploy(name, fields);
    const here = stayed();
    setState({ busy: "Checking", refusal: "" });
    try {
      /** @type {Api.Topologies} */
      const { topologies } = await call("GET", ["topologies"]);
      if (!here()) return void toast("bad", `${name} was not deployed, since you left its page.`);
      if (!topologies.some((other) => other.name === name && other.state !== "failed")) return deploy(name, fields);
    } catch (thrown) {
      return setState({ busy: "", refusal: asApiError(thrown).message });
    }
    setState({ busy: "", refusal: "" });
    ask({
      title: `Upgrade ${name}?`,
      verb: "Upgrade",
      content: el("p", "A topology has this name already, and this file would replace its running version."),
      submit: async () => void deploy(name, fields),
    });
  });

  const editor = h(Editor, { text: source, problems: problemsIn(refusal, file), onChange: setSource });
  const overrides = Object.entries(start.modules ?? {}).map((pair) => pair.join("="));
  return el(
    "form.deploy",
    { onSubmit },
    el(
      "div.droppable",
      useDrop(open),
      card(el("span.mono", file.replace(/.*\//, "")), editor, filePicker("Open a file", { accept: ".yaml,.yml,.json" }, open)),
    ),
    el(
      "div.card.stack.padded",
      !upgrading && field("Name", el("input", { name: "name", placeholder: nameIn(source) }), "Default: the file's"),
      field(
        "Directory",
        el("input", { name: "dir", placeholder: "/", defaultValue: start.dir }),
        "Where relative paths start, on the supervisors",
      ),
      field(
        "Overrides",
        el("textarea.mono", { name: "set", rows: 2, placeholder: "workers=2", defaultValue: start.set?.join("\n") }),
        "One path=value a line, as with --set",
      ),
      field(
        "Module overrides",
        el("textarea.mono", { name: "modules", rows: 2, wrap: "off", placeholder: "split=NAME", defaultValue: overrides.join("\n") }),
        "An upload in place of a component's module",
      ),
      checkbox("Leave the spouts inactive", { name: "inactive", defaultChecked: start.inactive }),
      el("button.primary", { disabled: Boolean(busy) }, upgrading ? "Upgrade" : "Deploy"),
      busy && notice("info", el("span.spinner"), busy),
    ),
  );
}
