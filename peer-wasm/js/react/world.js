// The component that owns a peer.
/** @import { JoinOptions, Peer } from "../nearmesh.js" */
/** @import { WorldProps } from "./index.js" */
/** @import { Session } from "./session.js" */
import { join as joinLoader } from "nearmesh";
import { createContext, createElement, useEffect, useRef, useState } from "react";

import { useLatest } from "./latest.js";
import { startSession } from "./session.js";

/** `null` until the peer has joined, and `undefined` outside a `World`. */
export const SessionContext = createContext(/** @type {Session | null | undefined} */ (undefined));

/** Equal for equal states, as `state={{ name }}` is a new object in each render. @param {unknown} state */
const fingerprint = (state) =>
  state instanceof ArrayBuffer || state instanceof DataView ? state : JSON.stringify(state);

/**
 * The peer calls these functions long after joining, when the first render's would be out of date.
 * @param {{ current: Partial<JoinOptions> }} latest
 * @param {"token" | "iceServers"} name
 * @returns {any}
 */
function renewing(latest, name) {
  if (typeof latest.current[name] !== "function") return latest.current[name];
  return () => {
    const option = latest.current[name];
    return typeof option === "function" ? option() : option;
  };
}

/**
 * Passes changes of two props on to the peer, including those made while it was joining.
 * @param {Peer | undefined} peer
 * @param {{ current: Partial<JoinOptions> }} applied What the peer was last given.
 * @param {Partial<JoinOptions>} props
 */
function useChanges(peer, applied, { state, aoi }) {
  useEffect(() => {
    if (!peer || peer.status === "closed") return;
    if (aoi !== applied.current.aoi) peer.setAoi(aoi ?? peer.world.aoi);
    if (state !== undefined && fingerprint(state) !== fingerprint(applied.current.state)) peer.setState(state);
    applied.current = { state, aoi };
  }, [peer, applied, state, aoi]);
}

/** @param {WorldProps} props */
export function World({ children, join = joinLoader, onError, ...options }) {
  const latestOptions = useLatest(options);
  const callbacks = useLatest({ join, onError });
  const applied = useRef(/** @type {Partial<JoinOptions>} */ ({}));
  const { server, world = "main", token } = options;
  const destination = JSON.stringify([server, world, typeof token === "function" || token]);
  const [outcome, setOutcome] = useState(
    /** @type {{ destination: string, session?: Session, error?: unknown } | null} */ (null),
  );

  useEffect(() => {
    const end = startSession(
      (signal) => {
        applied.current = latestOptions.current;
        const renewed = { token: renewing(latestOptions, "token"), iceServers: renewing(latestOptions, "iceServers") };
        return callbacks.current.join(/** @type {JoinOptions} */ ({ ...latestOptions.current, ...renewed, signal }));
      },
      (session) => {
        session.peer.on("error", (error) => (callbacks.current.onError ?? console.warn)(error));
        setOutcome({ destination, session });
      },
      (error) => (callbacks.current.onError ? callbacks.current.onError(error) : setOutcome({ destination, error })),
    );
    return () => {
      end();
      setOutcome(null);
    };
  }, [destination, latestOptions, callbacks]);

  // Children lose the old peer in the same commit in which it is told to leave.
  const { session = null, error } = outcome?.destination === destination ? outcome : {};
  // A parent's effect runs after those of its children, which have had the early messages by now.
  useEffect(() => session?.endEarly(), [session]);
  useChanges(session?.peer, applied, options);

  if (error) throw error;
  return createElement(SessionContext.Provider, { value: session }, children);
}
