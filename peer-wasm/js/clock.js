// The wasm calls these too. They are taken as the module loads, so that a test's fake timers do not stop its peers.
export const { clearTimeout, performance, setTimeout } = globalThis;
