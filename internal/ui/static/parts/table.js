import { count } from "../format.js";
import { useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { el } from "../view.js";

/** @import {Content} from "../view.js" */

/**
 * A title, what to show of a row, and classes: "number" aligns right, "text" is cut to the room, "minor" goes on a narrow screen.
 * @template T
 * @typedef {[title: Content, cell: (row: T) => Content, classes?: string]} Column
 */

/** A topology may have thousands of tasks, which would be redrawn at every poll. */
const rowsAtOnce = 200;

/**
 * @template T
 * @param {T[]} rows
 * @param {(row: T) => string | number} identify keeps the focus on its row as others come and go
 * @param {(Column<T> | false)[]} columns
 */
export function table(rows, identify, columns) {
  const shown = columns.filter((column) => column !== false);
  const head = shown.map(([title, , classes]) => el("th", { scope: "col", class: classes }, title));
  const draw = (/** @type {number} */ most) =>
    rows
      .slice(0, most)
      .map((row) => el("tr", { key: identify(row) }, ...shown.map(([, cell, classes]) => el("td", { class: classes }, cell(row)))));
  return h(Table, { head, draw, total: rows.length });
}

/** @param {{head: Content, draw: (most: number) => Content, total: number}} props */
function Table({ head, draw, total }) {
  const [most, setMost] = useState(rowsAtOnce);
  return [
    el("div.scrolls", el("table", el("thead", el("tr", [head])), el("tbody", [draw(most)]))),
    total > most && el("footer", el("button", { onClick: () => setMost(most + rowsAtOnce) }, `Show more of ${count(total)}`)),
  ];
}
