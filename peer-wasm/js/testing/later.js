// Taken as the module loads, so that a test's fake timers do not stop the world.
const { setTimeout, performance } = globalThis;
/** @type {(task: () => void) => unknown} */
const soon = Reflect.get(globalThis, "setImmediate") ?? setTimeout;

/** Runs `task` in a later turn of the event loop, in order. @param {() => void} task */
export const later = (task) => void soon(task);

/** Unix time in milliseconds, which never goes back. */
export const now = () => performance.timeOrigin + performance.now();
