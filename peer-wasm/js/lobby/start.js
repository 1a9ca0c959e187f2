// The build puts the generated bindings and the wasm in base64 before this text.
/* global wasm_bindgen, WASM */

let isStarted = false;

export function startLobby(rules, seed) {
  if (!isStarted) wasm_bindgen.initSync({ module: Uint8Array.from(atob(WASM), (letter) => letter.charCodeAt(0)) });
  isStarted = true;
  return new wasm_bindgen.MemoryLobby(rules, seed);
}
