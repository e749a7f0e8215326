import js from "@eslint/js";
import typescript from "typescript-eslint";

const PARSES_HTML = /^(innerHTML|outerHTML|insertAdjacentHTML|createContextualFragment|srcdoc)$/;

export default typescript.config(js.configs.recommended, typescript.configs.strictTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "max-lines-per-function": ["error", 80],
    "no-restricted-syntax": [
      "error",
      {
        selector: `Identifier[name=${PARSES_HTML}]`,
        message: "A traced program's text must stay text. Build elements with h().",
      },
    ],
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
  },
});
