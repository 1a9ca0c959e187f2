/** @import { Peer } from "../nearmesh.js" */
import { byId, element } from "../page.js";

/** Those whom the visitor has blocked, each with a button that takes it back. */
export class Blocks {
  #me;
  /** @type {Set<string>} */
  #speakers = new Set();

  /** @param {Peer} me */
  constructor(me) {
    this.#me = me;
  }

  /** @param {string} speaker A subject, or else an id, which is also how an object names its creator. */
  has(speaker) {
    return this.#speakers.has(speaker);
  }

  /**
   * @param {string} speaker
   * @param {string} name
   */
  add(speaker, name) {
    this.#me.block(speaker);
    this.#speakers.add(speaker);
    const onclick = () => {
      this.#me.unblock(speaker);
      this.#speakers.delete(speaker);
      row.remove();
    };
    const label = element("span", {}, element("bdi", {}, name), " is blocked");
    const row = element("li", {}, label, element("button", { onclick, className: "small" }, "Unblock"));
    byId("blocked").append(row);
  }
}
