import type { ReactElement, ReactNode } from "react";

import type { Avatar, JoinOptions, Message, NearmeshError, Peer, SharedObject } from "../nearmesh.js";

/** The options of `join`, and these. */
export type WorldProps<State = any> = Omit<JoinOptions<State>, "server" | "signal"> & {
  children?: ReactNode;
  /** Gets a failed join, and the peer's "error" events. Without it, a failed join is thrown to the error boundary. */
  onError?: (error: NearmeshError) => void;
} & (
    | { server: JoinOptions["server"]; join?: undefined }
    | {
        server?: JoinOptions["server"];
        /** What to call in place of `join`, such as that of a world from `nearmesh/testing`. */
        join: ((options: JoinOptions) => Promise<Peer>) | undefined;
      }
  );

/**
 * Joins a world while it is mounted. Its children render at once, on a server too, and have no peer until it has joined.
 * It joins again for another `server`, `world` or `token` string, and passes on a change of `state` or `aoi`.
 */
export function World<State = any>(props: WorldProps<State>): ReactElement;

/** The peer, or `null` until it has joined. Renders again when its `status` changes. */
export function usePeer<State = any, Payload = any, ObjectState = any>(): Peer<State, Payload, ObjectState> | null;

export interface ListOptions {
  /** Renders again for moves too, up to 20 times a second. Without it, `position` and `pose` go stale. */
  moves?: boolean;
}

/** The nearby avatars. Renders again when one enters or exits, or its state, subject or claims change. */
export function useNearby<State = any>(options?: ListOptions): readonly Avatar<State>[];

/** The nearby objects. Renders again when one enters or exits, or its state, owner or lock changes. */
export function useObjects<State = any>(options?: ListOptions): readonly SharedObject<State>[];

/** Calls the newest `listener` with each message. It causes no render. */
export function useMessage<Payload = any>(listener: (message: Message<Payload>) => void): void;
