import { useState } from "../vendor/hooks.js";
import { el } from "../view.js";

/**
 * Returns the attributes that make an element take dropped files, and have the class "over" while they hover.
 * @param {(files: File[]) => void} take
 */
export function useDrop(take) {
  const [over, setOver] = useState(false);
  return {
    class: over && "over",
    onDragOver: (/** @type {DragEvent} */ event) => setOver(Boolean(event.dataTransfer?.types.includes("Files"))),
    onDragLeave: () => setOver(false),
    onDrop(/** @type {DragEvent} */ event) {
      setOver(false);
      const files = [...(event.dataTransfer?.files ?? [])];
      if (files.length) take(files);
    },
  };
}

/** @type {(label: string, attributes: {accept: string, multiple?: boolean}, take: (files: File[]) => void) => import("../view.js").Content} */
export function filePicker(label, attributes, take) {
  const onChange = (/** @type {Event} */ event) => {
    const input = /** @type {HTMLInputElement} */ (event.currentTarget);
    const files = [...(input.files ?? [])];
    input.value = ""; // So that the same file can be chosen again.
    if (files.length) take(files);
  };
  return el("label.button", label, el("input.unseen", { type: "file", onChange, ...attributes }));
}
