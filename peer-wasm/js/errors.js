// What the library throws, and what it only warns of.

/** Shared, so that `instanceof` knows the errors of the baselines' module and of test worlds too. */
const MADE = Symbol.for("nearmesh.error");
const warned = new Set();

/** Most are also a `TypeError` or a `RangeError`, so `instanceof` cannot go by the prototype alone. */
export class NearmeshError extends Error {
  /** @param {any} value */
  static [Symbol.hasInstance](value) {
    return (this === NearmeshError && Object.hasOwn(Object(value), MADE)) || super[Symbol.hasInstance](value);
  }
}

/**
 * @param {string} code
 * @param {string} message
 * @param {string} [detail]
 * @param {ErrorOptions} [options]
 */
export function makeError(code, message, detail, options) {
  const Kind = { "bad-argument": TypeError, "out-of-range": RangeError, "too-large": RangeError }[code] ?? Error;
  const error = Object.assign(new Kind(message, options), { code }, detail && { detail });
  return Object.defineProperty(error, MADE, {});
}

/** @param {any} thrown */
export const reasonOf = (thrown) => String(thrown?.message ?? thrown);

/**
 * An error of ours for one that the browser or the application threw.
 * @param {string} code
 * @param {string} what
 * @param {any} cause
 */
export function wrapError(code, what, cause) {
  return makeError(code, `${what}: ${reasonOf(cause)}`, undefined, { cause });
}

/** @type {(holds: unknown, message: string) => asserts holds} */
export const demand = (holds, message) => {
  if (!holds) throw makeError("bad-argument", message);
};

/** @param {string} text Shown once, as the call may be made every frame. */
export function warn(text) {
  if (!warned.has(text)) console.warn("nearmesh:", text);
  warned.add(text);
}
