/** @import { NearmeshError, Peer, SharedObject } from "../nearmesh.js" */
/** @import { View } from "./view.js" */
import { byId, element } from "../page.js";
import { nameOf, shorten } from "./names.js";
import { showTrouble } from "./trouble.js";

const LONGEST_NOTE = 200;
const ROWS = 20;

/**
 * What an object says, if it is a note. Its state comes from a stranger, and may be anything.
 * @param {SharedObject} object
 */
export function readNote({ id, state, creator, persistent }) {
  if (state?.kind !== "note" || typeof state.text !== "string") return undefined;
  return { id, creator, persistent, text: shorten(state.text, LONGEST_NOTE), author: nameOf({ id: creator, state }) };
}

/** Notes on the ground: leaving one, and the list of those nearby. */
export class Notes {
  #me;
  #list = byId("notes");
  #listed = "";

  /** @param {Peer} me */
  constructor(me) {
    this.#me = me;
  }

  /**
   * Leaves a note where the visitor stands. Resolves to words on how long it lasts.
   * @param {string} text
   * @param {string} name
   */
  async leave(text, name) {
    const note = { position: this.#me.position, state: { kind: "note", text, name } };
    try {
      await this.#me.objects.create({ ...note, persistent: true });
      return "stored, so it stays when you go";
    } catch (error) {
      if (/** @type {NearmeshError} */ (error).detail !== "no-store") throw error;
      await this.#me.objects.create(note);
      return "this world stores nothing, so it lasts only while someone is near";
    }
  }

  /** @param {View["notes"]} nearby */
  show(nearby) {
    // In an order that walking does not change, and only when they differ, so that a button stays under the pointer.
    const notes = nearby.slice(0, ROWS).sort((a, b) => (a.id < b.id ? -1 : 1));
    const listed = JSON.stringify(notes, ["id", "text", "author", "persistent"]);
    if (listed === this.#listed) return;
    this.#listed = listed;
    this.#list.replaceChildren(...notes.map((note) => this.#row(note)));
  }

  /** @param {View["notes"][number]} note */
  #row({ id, text, author, persistent }) {
    const onclick = () => this.#me.objects.remove(id).catch(showTrouble("The note stays"));
    const remark = element(
      "small",
      { className: "muted" },
      element("bdi", {}, author),
      persistent ? "" : " · not stored",
    );
    return element(
      "li",
      {},
      element("span", {}, element("bdi", {}, text), " ", remark),
      element("button", { onclick, className: "small" }, "Remove"),
    );
  }
}
