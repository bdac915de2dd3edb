import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-nested-ternary": "error", "prefer-const": "error" } },
  {
    files: ["src/*.js", "src/util/*.js", "src/views/*.js", "svg/*.js"],
    languageOptions: { globals: globals.browser },
  },
  // The model also runs under Node.js, so no-undef rejects any use of the DOM in it.
  { files: ["src/model/*.js"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["svg/*.js"], languageOptions: { sourceType: "script" } },
  { files: ["test/*.js"], languageOptions: { globals: globals.nodeBuiltin } },
];
