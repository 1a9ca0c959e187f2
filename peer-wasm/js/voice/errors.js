/**
 * @template {string} Code
 * @param {Code} code
 * @param {string} message
 * @param {{ id?: string, cause?: unknown }} [more]
 */
export function makeError(code, message, more) {
  return Object.assign(new (code === "bad-argument" ? TypeError : Error)(message), { code }, more);
}

/** @type {(holds: unknown, message: string) => asserts holds} */
export const demand = (holds, message) => {
  if (!holds) throw makeError("bad-argument", message);
};

/** @param {unknown} what */
export const warn = (what) => console.warn("nearmesh/voice:", what);
