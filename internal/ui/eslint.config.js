import js from "@eslint/js";
import globals from "globals";

const markup = "/^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML|srcdoc|setHTMLUnsafe)$/";

export default [
  { ignores: ["static/vendor"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error", "no-var": "error", "no-eval": "error", "no-new-func": "error" } },
  { files: ["*.js", "test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["static/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-console": "error",
      "no-restricted-syntax": ["error", { selector: `Identifier[name=${markup}]`, message: "Tenants' text must never become markup." }],
    },
  },
];
