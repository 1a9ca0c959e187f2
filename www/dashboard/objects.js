// The stored objects: their figures, a list, and their places for the map. The loader knows of no others.
/** @import { Point, Status } from "./live.js" */
/** @import { Cell } from "./rows.js" */
import { byId, setText } from "../page.js";
import { ask, askForText } from "./api.js";
import { formatCount } from "./format.js";
import { fillRows } from "./rows.js";

const PERIOD_MS = 2000;
/** The list takes a whole export, so a larger store has none. */
const MOST_LISTED = 500;
const LONGEST_STATE = 300;

/** @param {Status} status */
function describeStore({ store_error: error, max_stored_objects: most, stored_objects: stored }) {
  if (error) return `The store cannot be used: ${error}`;
  if (most === 0) return "This world stores nothing until max_stored_objects is set. Peers share objects all the same.";
  if (stored > MOST_LISTED) return "Too many to list here. The route /objects exports them.";
  return "Objects that are not persistent never reach the loader.";
}

/**
 * @param {string} line Of an export.
 * @returns {{ cells: Cell[] }}
 */
function rowOf(line) {
  const { id, creator, position, state, state_bytes: bytes, state_raw: raw } = JSON.parse(line);
  const place = Object.values(position).map((metres) => metres.toFixed(1));
  const text = [state, state?.text, bytes, raw].find((text) => typeof text === "string") ?? JSON.stringify(state) ?? "";
  const cells = [id, creator || "the operator", place.join(", "), text.slice(0, LONGEST_STATE)];
  return { cells: cells.map((cell, column) => [cell, ["id", "muted", "muted", ""][column]]) };
}

export class StoredObjects {
  #rows = byId("objects", HTMLTableSectionElement);
  #onPlaces;
  #path = "";
  /** The store's counters when it was last read. */
  #version = "";
  #due = 0;
  #request = new AbortController();

  /** @param {(places: Point[]) => void} onPlaces */
  constructor(onPlaces) {
    this.#onPlaces = onPlaces;
  }

  /**
   * @param {string} path The world's.
   * @param {Status} status
   */
  show(path, status) {
    const { stored_objects: stored, object_writes: writes, failed_object_writes: failed } = status;
    const figures = { stored, most: status.max_stored_objects, writes, failed };
    for (const [name, count] of Object.entries(figures)) setText(byId(`objects-${name}`), formatCount(count));
    byId("objects-failed").className = failed ? "bad" : "";
    setText(byId("objects-note"), describeStore(status));
    byId("objects-note").className = status.store_error ? "bad" : "muted";

    if (path !== this.#path) {
      this.#request.abort();
      [this.#path, this.#version, this.#due, this.#request] = [path, "", 0, new AbortController()];
      this.#fill([], "");
    }
    const version = `${stored} ${writes}`;
    if (version !== this.#version && performance.now() >= this.#due) this.#read(version, stored);
  }

  /**
   * @param {string} version
   * @param {number} stored
   */
  async #read(version, stored) {
    const { signal } = this.#request;
    this.#due = Infinity;
    try {
      const [map, lines] = await Promise.all([
        stored > 0 ? ask(`${this.#path}/objects/map`, signal) : { objects: [] },
        stored > 0 && stored <= MOST_LISTED ? askForText(`${this.#path}/objects`, signal) : "",
      ]);
      this.#fill(map.objects, lines);
      this.#version = version;
    } catch {
      // The version stays, so this is tried again. The page's status says if the loader is gone.
    }
    if (!signal.aborted) this.#due = performance.now() + PERIOD_MS;
  }

  /**
   * @param {{ ground: Point }[]} sample
   * @param {string} lines
   */
  #fill(sample, lines) {
    this.#onPlaces(sample.map(({ ground }) => ground));
    fillRows(this.#rows, lines.split("\n").filter(Boolean).map(rowOf));
  }
}
