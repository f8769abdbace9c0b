import { asApiError, call } from "../api.js";
import { checkbox, field } from "../parts/blocks.js";
import { notice } from "../parts/states.js";
import { session, signIn } from "../session.js";
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { el, withFields } from "../view.js";

export function SignIn() {
  const [{ busy, refusal }, setState] = useState({ busy: false, refusal: session.get().refusal });
  const input = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    document.title = "Sign in · Shamal";
    input.current?.focus();
  }, []);
  const onSubmit = withFields(async (fields) => {
    const token = String(fields.get("token")).trim();
    if (!/^[!-~]+$/.test(token))
      return setState({ busy: false, refusal: "That is not a token: one has no spaces, and only ASCII characters." });
    setState({ busy: true, refusal: undefined });
    try {
      signIn(token, await call("GET", ["whoami"], { token, tenant: "" }), fields.has("remember"));
    } catch (thrown) {
      setState({ busy: false, refusal: asApiError(thrown).message });
    }
  });
  return el(
    "main.entrance",
    el(
      "form.card.stack",
      { onSubmit },
      el("img", { src: "ui/icon.svg", alt: "", width: 44, height: 44 }),
      el("h1", "Sign in to Shamal"),
      field(
        "Token",
        el("input", {
          ref: input,
          type: "password",
          name: "token",
          required: true,
          autocomplete: "current-password",
          placeholder: "shamal_…",
        }),
      ),
      checkbox("Stay signed in on this browser", { name: "remember" }),
      refusal && notice("bad", refusal),
      el("button.primary", { disabled: busy }, "Sign in"),
      el(
        "p.muted",
        "The operator's token is in ",
        el("code", "admin.token"),
        ", in the server's data directory. A tenant's admin makes others with ",
        el("code", "shamal token create"),
        ".",
      ),
    ),
  );
}
