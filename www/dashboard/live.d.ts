// What the loader's routes answer. loader/src/monitor/ and operator/ are the other side.

export type Point = [number, number];
export type PeerState = "aware" | "unscored" | "silent" | "missing" | "left" | "lost";
export type Trouble =
  "missing" | "set-aside" | "disconnected" | "silent" | "lagging" | "slow" | "throttled" | "unlinked";
export type Routes = Record<"direct" | "opening" | "budget" | "blocked" | "loader", number>;
type Quantiles = Record<"mean" | "p50" | "p95" | "p99", number | null>;
type Spread = Record<"mean" | "p99" | "max", number | null>;

export interface World {
  name: string;
  size: number;
  origin: Point;
  up: "y" | "z";
  aoi: number;
  method: string;
  monitor: boolean;
}

export interface Status {
  name: string;
  peers: number;
  silent: number;
  scored: number;
  saturated: number;
  supernodes: number;
  missed_pairs: number;
  awareness: number | null;
  ghost: number | null;
  discard_rate: number | null;
  messages_per_move: number | null;
  asr_ms: Quantiles;
  awareness_delay_ms: Quantiles;
  staleness_ms: Quantiles;
  links: Spread;
  upload_kbps: Spread;
  routes: Routes;
  stored_objects: number;
  max_stored_objects: number;
  object_writes: number;
  failed_object_writes: number;
  store_error: string | null;
  bans: number;
  needs_token: boolean;
}

export type Connected = { id: string; subject: string | null; since: string };
export type Ban = { subject: string; since: string };

export interface Moment {
  t: number;
  awareness: number | null;
  discard_rate: number | null;
  delay: (number | null)[];
  asr: (number | null)[];
  staleness: (number | null)[];
  links: (number | null)[];
  peers: [all: number, inTrouble: number];
}

export type Avatar = [id: string, x: number, y: number, state: PeerState, flags: number];

/** Avatars are named by their index in `avatars`. */
export interface WorldMap {
  avatars: Avatar[];
  links: [from: number, to: number, kind: "near" | "overlay" | "loader"][];
  links_sampled: boolean;
  regions: [corner: Point, side: number, supernode: number][];
  cells: Point[][];
  misses: [observer: number, other: number, seconds: number, ongoing: boolean][];
}

export interface Health {
  position: { x: number; y: number; z: number };
  aoi: number;
  routes: Routes;
  discard_rate: number | null;
  stats: Record<"links" | "lagMs" | "asrMs" | "uploadKbps", number> & { uplinkKbps?: number } & Record<
      "supernode" | "covered" | "saturated",
      boolean
    >;
}

export interface Row {
  id: string;
  subject: string | null;
  state: PeerState;
  /** The worst first. */
  troubles: Trouble[];
  /** Seconds since `health` was reported. */
  age: number;
  misses: number;
  kind: "browser" | "native" | null;
  health: Health | null;
}

export interface Live {
  frame: number;
  delay_seconds: number;
  world: World;
  status: Status;
  history: Moment[];
  rings: ({ staleness_ms: number; direct: number } | null)[];
  map: WorldMap;
  table: { rows: Row[]; held: Row[]; subjects: boolean; page: number; page_size: number; found: number };
  selected: Row | null;
}
