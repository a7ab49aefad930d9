import js from "@eslint/js";
import globals from "globals";

const page = "anchor/assets/page/**";

export default [
  { ignores: ["**/target/", "**/dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: [page], languageOptions: { globals: globals.node } },
  { files: [page, "examples/**", "tests/page/**"], languageOptions: { globals: globals.browser } },
];
