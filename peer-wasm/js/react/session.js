// One stay in a world: from the call of `join` until the peer has left.
/** @import { JoinOptions, Message, Peer } from "../nearmesh.js" */

/** A render takes milliseconds, but one that suspends can take any time. */
const MAX_EARLY_MESSAGES = 1000;

/**
 * A peer drops messages that nothing listens to, and hooks can listen only once React has rendered. So `early` collects
 * them until `endEarly`.
 * @typedef {{ peer: Peer, early: Message[], endEarly: () => void }} Session
 */

/**
 * @param {Peer} peer
 * @returns {Session}
 */
function collectEarly(peer) {
  /** @type {Message[]} */
  const early = [];
  const unsubscribe = peer.on("message", (message) => {
    if (early.length < MAX_EARLY_MESSAGES) early.push(message);
  });
  function endEarly() {
    unsubscribe();
    early.length = 0;
  }
  return { peer, early, endEarly };
}

/**
 * Joins, and returns the function that gives up or leaves. Neither callback comes after that.
 * @param {(signal: JoinOptions["signal"]) => Promise<Peer>} join
 * @param {(session: Session) => void} onJoined
 * @param {(error: any) => void} onFailed
 */
export function startSession(join, onJoined, onFailed) {
  const ending = new AbortController();
  const { signal } = ending;

  async function start() {
    // StrictMode ends its trial of an effect before any microtask, so that trial reaches no server.
    await null;
    if (signal.aborted) return;
    const peer = await join(signal);
    if (signal.aborted) return peer.leave();
    // React cleans up a parent before its children, whose cleanups may still use the peer.
    signal.addEventListener("abort", () => queueMicrotask(() => peer.leave()));
    onJoined(collectEarly(peer));
  }

  start().catch((error) => signal.aborted || onFailed(error));
  return () => ending.abort();
}
