import { App } from "./app.js";
import { followRunLink } from "./runlink.js";
import { restore } from "./session.js";
import { restoreTheme } from "./theme.js";
import { h, render } from "./vendor/preact.js";

restoreTheme();
restore();
addEventListener("hashchange", followRunLink);
// A file that misses a drop zone would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}
await followRunLink();
render(h(App, null), /** @type {HTMLElement} */ (document.getElementById("app")));
