// The application's listeners, for the peer's events and for those of its objects.
import { demand, warn } from "./errors.js";

/** As an uncaught error, but without stopping the caller. Node has no `reportError`. @param {unknown} error */
function report(error) {
  if (typeof reportError === "function") return reportError(error);
  queueMicrotask(() => {
    throw error;
  });
}

export class Listeners {
  /**
   * Each list is replaced, never changed, so a listener may subscribe or unsubscribe while it is called.
   * @type {Record<string, { listener: (value: any) => void }[] | undefined>}
   */
  #lists = {};
  #onChange;

  /** @param {() => void} onChange Called when a listener comes or goes. */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {string} key */
  has(key) {
    return Boolean(this.#lists[key]?.length);
  }

  /**
   * @param {string} key
   * @param {any} value
   */
  emit(key, value) {
    if (key === "error" && !this.has(key)) warn(value.message);
    for (const { listener } of this.#lists[key] ?? []) {
      try {
        listener(value);
      } catch (error) {
        report(error);
      }
    }
  }

  /**
   * The `on` for these events, whose keys are their names after `prefix`.
   * @param {string[]} names
   * @returns {(name: string, listener: (value: any) => void) => () => void}
   */
  subscriber(names, prefix = "") {
    return (name, listener) => {
      demand(names.includes(name), `there is no event "${name}", only ${names.join(", ")}`);
      demand(typeof listener === "function", "a listener must be a function");
      const [key, subscription] = [prefix + name, { listener }];
      const replace = (/** @type {(typeof subscription)[]} */ added) => {
        this.#lists[key] = [...(this.#lists[key] ?? []).filter((other) => other !== subscription), ...added];
        this.#onChange();
      };
      replace([subscription]);
      return () => replace([]);
    };
  }
}
