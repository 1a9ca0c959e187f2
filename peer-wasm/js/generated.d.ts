// What the build puts before wrapper.js and its parts.
declare const WASM: string;
declare const wasm_bindgen: ((options: { module_or_path: WebAssembly.Module }) => Promise<unknown>) & { Handle: any };
