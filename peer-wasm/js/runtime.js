// Starts the wasm, or says why this runtime cannot.
/* global wasm_bindgen, WASM */
import { makeError, wrapError } from "./errors.js";

const NEEDED = ["WebAssembly", "WebSocket", "DecompressionStream"];
const BROWSERS = "Chrome 98, Firefox 113, Safari 16.4 or later";

/** @type {Promise<unknown> | undefined} */
let instantiated;

async function instantiate() {
  const gzipped = new Blob([Uint8Array.from(atob(WASM), (letter) => letter.charCodeAt(0))]);
  const wasm = await new Response(gzipped.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  await wasm_bindgen({ module_or_path: await unpack(await WebAssembly.compile(wasm)) });
}

/** The npm module's wasm comes inside a small one that unpacks it. @param {WebAssembly.Module} module */
async function unpack(module) {
  const [packed] = WebAssembly.Module.customSections(module, "packed");
  if (!packed) return module;
  const unpacker = /** @type {any} */ ((await WebAssembly.instantiate(module)).exports);
  const view = (/** @type {number} */ start) => new Uint8Array(unpacker.memory.buffer, start, unpacker.length());
  view(unpacker.reserve(packed.byteLength)).set(new Uint8Array(packed));
  return WebAssembly.compile(view(unpacker.unpack()));
}

export async function loadWasm() {
  if (typeof Window === "undefined" || !(globalThis instanceof Window)) {
    throw makeError("unsupported", "nearmesh runs in a page, and not in a worker or on a server, which have no WebRTC");
  }
  const lacking = NEEDED.find((name) => !Reflect.get(globalThis, name));
  if (lacking) throw makeError("unsupported", `this browser lacks ${lacking}: nearmesh needs ${BROWSERS}`);
  try {
    await (instantiated ??= instantiate());
  } catch (cause) {
    instantiated = undefined;
    const needs = `'wasm-unsafe-eval' in the script-src of a content security policy, and ${BROWSERS}`;
    throw wrapError("unsupported", `WebAssembly did not start, which takes ${needs}`, cause);
  }
}
