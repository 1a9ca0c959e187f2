// What went wrong with an object, for long enough to read it.
import { byId, setText } from "../page.js";

const SHOWN_MS = 8000;
let timer = 0;

/**
 * The handler for a rejection, which shows its message after `what`.
 * @param {string} what
 */
export const showTrouble = (what) => (/** @type {Error} */ error) => {
  setText(byId("things-trouble"), `${what}: ${error.message}.`);
  clearTimeout(timer);
  timer = setTimeout(() => setText(byId("things-trouble"), ""), SHOWN_MS);
};
