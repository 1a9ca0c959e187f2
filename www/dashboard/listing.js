// A list of the loader's that is read page by page, with buttons on each row.
import { byId, element, setText } from "../page.js";
import { ask } from "./api.js";
import { watchAttention } from "./rows.js";

const PAGE_SIZE = 20;

/** @template {Record<string, any>} Entry */
export class Listing {
  #id;
  #key;
  #cellsOf;
  #body;
  #isAttended;
  #path = "";
  /** @type {string[]} The last key of each page before the one on show. */
  #afters = [];
  #shown = "";
  #request = new AbortController();

  /**
   * @param {string} id Of the table's body. Its buttons and note have that id with `-previous`, `-next` and `-note`.
   * @param {keyof Entry} key The field by which the loader sorts and pages.
   * @param {(entry: Entry) => (Node | string)[]} cellsOf
   */
  constructor(id, key, cellsOf) {
    this.#id = id;
    this.#key = key;
    this.#cellsOf = cellsOf;
    this.#body = byId(id, HTMLTableSectionElement);
    this.#isAttended = watchAttention(this.#body);
    byId(`${id}-previous`).onclick = () => this.#turnTo(this.#afters.slice(0, -1));
  }

  /**
   * Keeps up with the list at `path`, unless someone aims at a row: another's button must not move under the pointer.
   * @param {string} path
   */
  follow(path) {
    if (path !== this.#path) {
      [this.#path, this.#afters, this.#shown] = [path, [], ""];
      this.#body.replaceChildren();
    }
    this.#load(this.#isAttended);
  }

  /** Shows the list as it is now. */
  reload() {
    this.#load(() => false);
  }

  /** @param {string[]} afters */
  #turnTo(afters) {
    this.#afters = afters;
    this.reload();
  }

  /** @param {() => boolean} isHeld */
  async #load(isHeld) {
    if (isHeld()) return;
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    // One more than a page shows whether another follows.
    const query = new URLSearchParams({ limit: String(PAGE_SIZE + 1) });
    if (this.#afters.length) query.set("after", this.#afters[this.#afters.length - 1]);
    try {
      const entries = await ask(`${this.#path}?${query}`, signal);
      if (!isHeld()) this.#show(entries);
    } catch (error) {
      if (!signal.aborted) setText(byId(`${this.#id}-note`), `The list did not come. ${error}`);
    }
  }

  /** @param {Entry[]} entries */
  #show(entries) {
    const page = entries.slice(0, PAGE_SIZE);
    setText(byId(`${this.#id}-note`), page.length ? "" : "Nobody.");
    byId(`${this.#id}-previous`, HTMLButtonElement).disabled = this.#afters.length === 0;
    Object.assign(byId(`${this.#id}-next`), {
      disabled: entries.length === page.length,
      onclick: () => this.#turnTo([...this.#afters, page[page.length - 1][this.#key]]),
    });
    const shown = JSON.stringify(page);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const rowOf = (/** @type {Entry} */ entry) =>
      element("tr", {}, ...this.#cellsOf(entry).map((cell) => element("td", {}, cell)));
    this.#body.replaceChildren(...page.map(rowOf));
  }
}
