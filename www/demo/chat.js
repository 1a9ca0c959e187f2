/** @import { Peer } from "../nearmesh.js" */
/** @import { Blocks } from "./blocks.js" */
import { byId, element } from "../page.js";
import { nameOf, shorten } from "./names.js";
import { Outbox } from "./outbox.js";

const LONGEST_LINE = 200;
const LINES_KEPT = 50;
const BUBBLE_MS = 6000;

/** @typedef {{ from: string, speaker?: string, text: string, until: number, row: HTMLElement }} Line */

/** Proximity chat: a line is a string, broadcast to everyone nearby. */
export class Chat {
  #me;
  #outbox;
  #log = byId("chat-log");
  /** @type {Line[]} */
  #lines = [];

  /**
   * @param {Peer} me
   * @param {Blocks} blocks
   * @param {(text: string) => Promise<string>} leaveNote Resolves to words on what became of it.
   */
  constructor(me, blocks, leaveNote) {
    this.#me = me;
    this.#outbox = new Outbox(me);
    const field = Object.assign(byId("chat-text", HTMLInputElement), { maxLength: LONGEST_LINE });
    byId("chat-form").onsubmit = (event) => {
      event.preventDefault();
      const text = field.value.trim();
      field.value = "";
      const isNote = event.submitter?.id === "leave-note";
      if (!text && isNote) field.focus();
      else if (!text) field.blur();
      else if (isNote) this.#leave(text, leaveNote);
      else this.#say(text);
    };
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") field.blur();
      if (event.key !== "Enter" || event.target !== document.body) return;
      event.preventDefault();
      field.focus();
    });
    me.on("message", ({ from, subject, data }) => {
      if (typeof data !== "string") return;
      // A subject outlasts a reload, which an id does not.
      const [name, speaker] = [nameOf(me.get(from) ?? { id: from, subject }), subject ?? from];
      const onclick = () => {
        blocks.add(speaker, name);
        this.#keep((line) => line.speaker !== speaker);
      };
      const button = element("button", { onclick, className: "small", title: `Hear no more from ${name}` }, "Block");
      this.#add({ from, speaker, text: shorten(data, LONGEST_LINE) }, name, button);
    });
  }

  /**
   * What this avatar has just said, if anything.
   * @param {string} id
   */
  bubbleOf(id) {
    const line = this.#lines.findLast(({ from }) => from === id);
    return line && performance.now() < line.until ? line.text : undefined;
  }

  /** @param {string} text */
  async #say(text) {
    const remark = this.#addOwn(this.#me.id, text);
    const sent = this.#outbox.send(text, () => remark("waits until you are back in touch"));
    const outcome = await sent.then(
      ({ delivered, failed }) => {
        if (failed.length) return `did not reach ${failed.length} of ${delivered.length + failed.length}`;
        return delivered.length ? `heard by ${delivered.length}` : "nobody is near enough to hear";
      },
      (error) => `not sent: ${error.message}`,
    );
    remark(outcome);
  }

  /**
   * @param {string} text
   * @param {(text: string) => Promise<string>} leaveNote
   */
  async #leave(text, leaveNote) {
    // From nobody, as a note has no speech bubble.
    const remark = this.#addOwn("", `left a note: ${text}`);
    remark(await leaveNote(text).catch((error) => `that failed: ${error.message}`));
  }

  /**
   * Returns the function that sets the remark after the line.
   * @param {string} from
   * @param {string} text
   */
  #addOwn(from, text) {
    const remark = element("small", { className: "muted" });
    this.#add({ from, text }, "You", remark).className = "own";
    return (/** @type {string} */ words) => {
      remark.textContent = ` · ${words}`;
      this.#log.scrollTop = this.#log.scrollHeight;
    };
  }

  /** @param {(line: Line, index: number) => boolean} stays */
  #keep(stays) {
    for (const { row } of this.#lines.filter((line, index) => !stays(line, index))) row.remove();
    this.#lines = this.#lines.filter(({ row }) => row.isConnected);
  }

  /**
   * @param {Omit<Line, "until" | "row">} line
   * @param {string} name
   * @param {HTMLElement} tail
   */
  #add(line, name, tail) {
    const row = element("li", {}, element("bdi", {}, name), " ", element("bdi", {}, line.text), tail);
    this.#log.append(row);
    const count = this.#lines.push({ ...line, row, until: performance.now() + BUBBLE_MS });
    this.#keep((_, index) => index >= count - LINES_KEPT);
    this.#log.scrollTop = this.#log.scrollHeight;
    return row;
  }
}
