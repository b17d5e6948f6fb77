import js from "@eslint/js";
import globals from "globals";

// The page's scripts are linted from the module's root, which is what their patterns start from.
export default [
  js.configs.recommended,
  { ignores: ["internal/flight/page/**"], languageOptions: { globals: globals.node } },
  { files: ["internal/flight/page/web/*.js"], ignores: ["**/worker.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["internal/flight/page/web/worker.js"], languageOptions: { sourceType: "script", globals: globals.worker } },
];
