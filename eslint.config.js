import js from "@eslint/js";
import globals from "globals";

/** Whatever would read a prompt or a file's name as markup. */
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"].map(
  (property) => ({
    property,
    message: "A user's text must stay text. Use `element` or `textContent`.",
  }),
);

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "prefer-const": "error" } },
  {
    files: ["crates/server/studio/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: { "no-restricted-properties": ["error", ...markup] },
  },
  // The tests run in Node, and hand functions to the browser.
  {
    files: ["testing/studio/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
