import type { Data, JoinOptions, Peer } from "../nearmesh.js";

/** A world's keys in the loader's configuration, with the same defaults unless one is given here. */
export interface WorldOptions {
  name?: string;
  size?: number;
  origin?: [number, number];
  up?: "y" | "z";
  aoi?: number;
  maxAoi?: number;
  maxPeers?: number;
  /** Default true. */
  directory?: boolean;
  /** Default 10,000. */
  maxStoredObjects?: number;
  maxObjectsEach?: number;
  objectsOpen?: boolean;
  /** The claims of a `token` that neighbours can read. */
  jwtClaims?: string[];
}

/** As for `join`. A `token` is read as a JWT, whose expiry counts and whose signature is not checked. */
export interface TestJoinOptions<State = any> extends Omit<JoinOptions<State>, "server"> {
  /** Ignored, so that an application's options can be passed as they are. */
  server?: string | URL;
  /** Joins as this user, in place of a `token`. */
  subject?: string;
  /** What neighbours read as that user's `claims`. */
  claims?: Record<string, unknown>;
}

/** One world and its operator. Its functions need no `this`, so `world.join` can stand in for `join`. */
export interface TestWorld {
  join<State = any, Payload = any, ObjectState = any>(
    options?: TestJoinOptions<NoInfer<State>>,
  ): Promise<Peer<State, Payload, ObjectState>>;
  join(options?: TestJoinOptions): Promise<Peer>;
  /** Shuts one peer out. Its user can join again. */
  kick(id: string): void;
  /** Shuts out every peer of a subject, until `unban`. */
  ban(subject: string): void;
  unban(subject: string): void;
  /** Sends a JSON value to every peer, as its "announcement" event. */
  announce(data: Data): void;
  /** Makes every peer leave, and ends the world. */
  close(): Promise<void>;
}

/** A world in memory, with the real peer and the real lobby. It opens no port, and shares nothing with another. */
export function createWorld(options?: WorldOptions): TestWorld;
