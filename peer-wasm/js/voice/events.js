/** @import { Voice, VoiceEvents } from "./index.js" */
import { demand, warn } from "./errors.js";

const NAMES = ["call", "hangup", "speaking", "stream", "playing", "error"];

/** @typedef {<Name extends keyof VoiceEvents>(name: Name, value: VoiceEvents[Name]) => void} Emit */

/**
 * Listeners run in a microtask, so that one which calls `stop` or `setStream` never finds a change half made.
 * @returns {{ on: Voice["on"], emit: Emit }}
 */
export function createEvents() {
  const target = new EventTarget();
  return {
    on(name, listener) {
      demand(NAMES.includes(name), `there is no event "${name}", only ${NAMES.join(", ")}`);
      demand(typeof listener === "function", "a listener must be a function");
      const handle = (/** @type {any} */ event) => {
        event.preventDefault();
        listener(event.value);
      };
      target.addEventListener(name, handle);
      return () => target.removeEventListener(name, handle);
    },
    emit: (name, value) =>
      queueMicrotask(() => {
        const unheard = target.dispatchEvent(Object.assign(new Event(name, { cancelable: true }), { value }));
        if (unheard && name === "error") warn(Object(value).message);
      }),
  };
}
