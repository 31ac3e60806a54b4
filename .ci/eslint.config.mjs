import js from "@eslint/js";
import globals from "globals";

const inBrowser = ["adapters/http/console/**/*.js", "docs/examples/webapp/public/*.js"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: inBrowser, languageOptions: { globals: globals.node } },
  {
    files: inBrowser,
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Build nodes with dom.js." })),
      ],
    },
  },
];
