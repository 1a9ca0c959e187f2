// The hooks that read the peer of the enclosing `World`.
/** @import { Message } from "../nearmesh.js" */
/** @import { ListOptions } from "./index.js" */
import { useCallback, useContext, useEffect, useMemo, useSyncExternalStore } from "react";

import { useLatest } from "./latest.js";
import { watchList } from "./list.js";
import { SessionContext } from "./world.js";

const AVATAR_FIELDS = ["state", "subject", "claims"];
const OBJECT_FIELDS = ["state", "owner", "creator", "persistent", "locked"];

/** @type {readonly never[]} */
const NOTHING = Object.freeze([]);
const NO_LIST = { subscribe: () => () => {}, read: () => NOTHING };

/** @param {string} hook */
function useSession(hook) {
  const session = useContext(SessionContext);
  if (session === undefined) throw new Error(`${hook} must be called in a component inside <World>`);
  return session;
}

export function usePeer() {
  const peer = useSession("usePeer")?.peer ?? null;
  const subscribe = useCallback((/** @type {() => void} */ notify) => peer?.on("status", notify) ?? (() => {}), [peer]);
  const readStatus = () => peer?.status;
  useSyncExternalStore(subscribe, readStatus, readStatus);
  return peer;
}

/** @param {ListOptions} [options] */
export function useNearby({ moves = false } = {}) {
  const peer = useSession("useNearby")?.peer;
  const list = useMemo(() => (peer ? watchList(peer, peer, AVATAR_FIELDS, moves) : NO_LIST), [peer, moves]);
  return useList(list);
}

/** @param {ListOptions} [options] */
export function useObjects({ moves = false } = {}) {
  const peer = useSession("useObjects")?.peer;
  const list = useMemo(() => (peer ? watchList(peer, peer.objects, OBJECT_FIELDS, moves) : NO_LIST), [peer, moves]);
  return useList(list);
}

/** @param {{ subscribe: (notify: () => void) => () => void, read: () => readonly unknown[] }} list */
function useList({ subscribe, read }) {
  return useSyncExternalStore(subscribe, read, NO_LIST.read);
}

/** @param {(message: Message) => void} listener */
export function useMessage(listener) {
  const session = useSession("useMessage");
  if (typeof listener !== "function") throw new TypeError("useMessage needs a function to call with each message");
  const latest = useLatest(listener);
  useEffect(() => {
    if (!session) return;
    for (const message of session.early) {
      try {
        latest.current(message);
      } catch (error) {
        // As the peer does. Thrown from an effect, a stranger's message would unmount the page.
        console.error(error);
      }
    }
    return session.peer.on("message", (message) => latest.current(message));
  }, [session, latest]);
}
