import js from "@eslint/js";
import globals from "globals";

export default [
    {ignores: ["build"]},
    js.configs.recommended,
    {
        languageOptions: {globals: globals.browser},
        rules: {
            "eqeqeq": "error",
            "max-len": ["error", 150],
            "prefer-const": "error",
            // Names are tenants' text.
            "no-restricted-properties": ["error", {property: "innerHTML"}, {property: "outerHTML"}, {property: "insertAdjacentHTML"}],
        },
    },
    {files: ["tests/**"], languageOptions: {globals: globals.node}},
];
