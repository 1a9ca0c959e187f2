import babelParser from "@babel/eslint-parser";
import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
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
    // typescript-eslint does not run on TypeScript 7, so Babel parses these, and `tsc` finds unknown and unused names.
    files: ["**/*.{ts,tsx}"],
    ignores: ["**/*.d.ts"],
    languageOptions: {
      parser: babelParser,
      parserOptions: { requireConfigFile: false, babelOptions: { parserOpts: { plugins: ["typescript", "jsx"] } } },
    },
    rules: { "no-undef": "off", "no-unused-vars": "off" },
  },
  {
    files: ["**/*.tsx", "examples/venue/**/*.ts", "peer-wasm/js/react/*.js"],
    plugins: { "react-hooks": reactHooks },
    rules: {
      "react-hooks/rules-of-hooks": "error",
      "react-hooks/exhaustive-deps": "error",
      "no-restricted-syntax": ["error", "JSXAttribute[name.name='dangerouslySetInnerHTML']"],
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
