// A text area with line numbers, which shows each of the server's complaints on the line that it is about.
import { useRef } from "../vendor/hooks.js";
import { el, withValue } from "../view.js";
import { notice } from "./states.js";

/** @typedef {{line: number, message: string}} Problem line is 0 for the file as a whole */

/**
 * Splits an error whose lines are FILE:LINE: MESSAGE.
 * @type {(error: string, file: string) => Problem[]}
 */
export function problemsIn(error, file) {
  return error
    .split("\n")
    .filter(Boolean)
    .map((text) => {
      const [, line, message] = (text.startsWith(file) && /^:(?:(\d+):)? (.*)$/s.exec(text.slice(file.length))) || [];
      return { line: Number(line ?? 0), message: message ?? text };
    });
}

/** @param {{text: string, problems: Problem[], onChange: (text: string) => void}} props */
export function Editor({ text, problems, onChange }) {
  const area = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  const lines = text.split("\n");
  const select = (/** @type {number} */ line) => {
    const start = lines.slice(0, line - 1).reduce((offset, before) => offset + before.length + 1, 0);
    area.current?.focus();
    area.current?.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  };
  const byLine = Map.groupBy(
    problems.filter(({ line }) => line > 0 && line <= lines.length),
    ({ line }) => line,
  );
  const marks = [...byLine].map(([line, here]) =>
    el(
      "div.mark",
      { "data-line": line, style: { "--row": line - 1, "--length": lines[line - 1].length } },
      here.map(({ message }) => message).join("; "),
    ),
  );
  const widest = lines.reduce((most, line) => Math.max(most, line.length), 0);
  return [
    el(
      "div.editor",
      el("pre.gutter", { "aria-hidden": true }, lines.map((_, index) => index + 1).join("\n")),
      el(
        "div.sheet",
        { style: { "--length": widest } },
        el("div", { "aria-hidden": true }, marks),
        el("textarea", {
          ref: area,
          value: text,
          rows: Math.max(lines.length, 18),
          wrap: "off",
          spellcheck: false,
          autocapitalize: "off",
          "aria-label": "Topology file",
          "aria-invalid": problems.length > 0,
          onInput: withValue(onChange),
        }),
      ),
    ),
    problems.length > 0 &&
      notice(
        "bad",
        problems.map(({ line, message }) =>
          el("p", line > 0 && [el("button.link", { type: "button", onClick: () => select(line) }, `Line ${line}`), ": "], message),
        ),
      ),
  ];
}
