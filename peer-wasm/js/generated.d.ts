// What the build puts before wrapper.js and its parts.
declare const WASM: string;
/** Only the loader's /nearmesh.js has one. */
declare const importBaselines: (() => Promise<typeof import("./nearmesh.js")>) | undefined;
declare const wasm_bindgen: ((options: { module_or_path: WebAssembly.Module }) => Promise<unknown>) & { Handle: any };
