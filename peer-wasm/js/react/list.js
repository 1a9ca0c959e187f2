// The nearby avatars or objects as a store for `useSyncExternalStore`: an array that is replaced only when it changes.
/** @import { Peer } from "../nearmesh.js" */

/** Peers send at most 20 moves a second, but each at its own moment. */
const MOVE_INTERVAL_MS = 50;

/**
 * @typedef {{ id: string } & Record<string, any>} Item
 * @typedef {{ nearby(): Item[], on(name: "enter" | "update" | "exit", listener: (item: Item) => void): () => void }} Source
 */

/**
 * @param {Peer} peer
 * @param {Source} source The peer, or its objects.
 * @param {string[]} fields Those that count as a change. The peer keeps each identical until it changes.
 * @param {boolean} moves Whether any other update counts too.
 */
export function watchList(peer, source, fields, moves) {
  /** @type {Map<string, Item>} */
  let items = new Map();
  /** @type {Item[] | null} */
  let snapshot = null;

  /** @param {Item} item */
  function differs(item) {
    const known = items.get(item.id);
    return !known || fields.some((field) => known[field] !== item[field]);
  }

  function readAfresh() {
    const present = peer.status === "closed" ? [] : source.nearby();
    if (!moves && present.length === items.size && !present.some(differs)) return;
    items = new Map(present.map((item) => [item.id, item]));
    snapshot = null;
  }

  /** @param {() => void} notify */
  function subscribe(notify) {
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    function publish() {
      clearTimeout(timer);
      timer = undefined;
      snapshot = null;
      notify();
    }
    /** @param {Item} item */
    function put(item) {
      const changed = differs(item);
      if (changed || moves) items.set(item.id, item);
      if (changed) publish();
      else if (moves) timer ??= setTimeout(publish, MOVE_INTERVAL_MS);
    }
    const subscriptions = [
      source.on("enter", put),
      source.on("update", put),
      source.on("exit", ({ id }) => items.delete(id) && publish()),
      // A peer that closes reports no exits.
      peer.on("status", (status) => {
        if (status !== "closed") return;
        items.clear();
        publish();
      }),
    ];
    // Events since the render were missed. React compares the snapshot once it has subscribed.
    readAfresh();
    return () => {
      clearTimeout(timer);
      for (const unsubscribe of subscriptions) unsubscribe();
    };
  }

  readAfresh();
  return { subscribe, read: () => (snapshot ??= [...items.values()]) };
}
