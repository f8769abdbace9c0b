// One modal dialog at a time. The browser's own element keeps the focus inside it, and closes it on Escape.
import { asApiError } from "../api.js";
import { signal } from "../signal.js";
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { h } from "../vendor/preact.js";
import { el, withFields } from "../view.js";
import { notice } from "./states.js";
import { toast } from "./toasts.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("../view.js").Content} content
 * @property {string} [verb] of the button that submits. Without it, the dialog only informs
 * @property {boolean} [dangerous]
 * @property {(fields: FormData) => Promise<unknown>} [submit] what it throws is shown, and the dialog stays
 */

const asked = signal(/** @type {Question | undefined} */ (undefined));

/** @param {Question} question */
export const ask = (question) => asked.set(question);

// A question is about the page that it was asked on.
addEventListener("hashchange", () => asked.set(undefined));

export function Dialogs() {
  const question = asked.use();
  // Whoever signs in next must not find it.
  useLayoutEffect(() => () => asked.set(undefined), []);
  return question && h(Dialog, { key: question, question });
}

/** @param {{question: Question}} props */
function Dialog({ question }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  const [{ busy, refusal }, setState] = useState({ busy: false, refusal: "" });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const onSubmit = withFields(async (fields) => {
    setState({ busy: true, refusal: "" });
    try {
      await question.submit?.(fields);
      close();
    } catch (thrown) {
      setState({ busy: false, refusal: asApiError(thrown).message });
      if (asked.get() !== question) toast("bad", asApiError(thrown).message);
    }
  });
  return el(
    "dialog",
    { ref: dialog, "aria-labelledby": "question", onClose: () => asked.get() === question && asked.set(undefined) },
    el(
      "form.stack",
      { onSubmit },
      el("h2", { id: "question" }, question.title),
      question.content,
      refusal && notice("bad", refusal),
      el(
        "div.actions.end",
        // Otherwise the Enter that opened the question could also answer it.
        el("button", { type: "button", onClick: close, autofocus: question.dangerous }, question.verb ? "Cancel" : "Close"),
        question.verb && el(question.dangerous ? "button.danger" : "button.primary", { disabled: busy }, question.verb),
      ),
    ),
  );
}
