import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "**/dist/", "**/vendor/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-var": "error",
      "prefer-const": "error",
      // Names, chat lines and world names come from strangers, so no page parses text as HTML.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
  {
    // These run in Node and hand functions to pages, where `openPeer` has left `me` and `events`.
    files: ["tests/**", "bench/**", "scripts/**", "**/*.config.js"],
    languageOptions: {
      globals: { ...globals.node, me: "writable", events: "writable", nearmesh: "readonly", spy: "readonly" },
    },
  },
];
