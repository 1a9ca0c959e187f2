// Starts the wasm, or says why this runtime cannot.
/* global wasm_bindgen, WASM */
import { makeError, wrapError } from "./errors.js";

const NEEDED = ["WebAssembly", "DecompressionStream"];
const BROWSERS = "Chrome 98, Firefox 113, Safari 16.4 or later";

/** @type {Promise<unknown> | undefined} */
let instantiated;

/** Without `Blob` and `Response`, which jsdom and happy-dom replace. @param {Uint8Array<ArrayBuffer>} gzipped */
async function gunzip(gzipped) {
  const { readable, writable } = new DecompressionStream("gzip");
  const [reader, writer] = [readable.getReader(), writable.getWriter()];
  Promise.allSettled([writer.write(gzipped), writer.close()]);
  // A gzip file ends with the length of its content.
  const bytes = new Uint8Array(new DataView(gzipped.buffer).getUint32(gzipped.length - 4, true));
  for (let filled = 0, chunk; (chunk = (await reader.read()).value); filled += chunk.length) bytes.set(chunk, filled);
  return bytes;
}

async function instantiate() {
  const wasm = await gunzip(Uint8Array.from(atob(WASM), (letter) => letter.charCodeAt(0)));
  await wasm_bindgen({ module_or_path: await unpack(await WebAssembly.compile(wasm)) });
}

/** The peer's wasm may come inside a small one that unpacks it. @param {WebAssembly.Module} module */
async function unpack(module) {
  const [packed] = WebAssembly.Module.customSections(module, "packed");
  if (!packed) return module;
  const unpacker = /** @type {any} */ ((await WebAssembly.instantiate(module)).exports);
  const start = unpacker.reserve(packed.byteLength);
  new Uint8Array(unpacker.memory.buffer).set(new Uint8Array(packed), start);
  // In the header of an `.lzma` file, the unpacked length follows five bytes of settings.
  const length = new DataView(packed).getUint32(5, true);
  const unpacked = unpacker.unpack(start, packed.byteLength, length);
  return WebAssembly.compile(new Uint8Array(unpacker.memory.buffer, unpacked, length));
}

/** @param {boolean} needsPage */
export async function loadWasm(needsPage) {
  if (needsPage && (typeof Window === "undefined" || !(globalThis instanceof Window))) {
    const remedy = 'in Node, import "nearmesh" from the npm package';
    throw makeError("unsupported", `this module runs in a page, and not in a worker or on a server: ${remedy}`);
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
