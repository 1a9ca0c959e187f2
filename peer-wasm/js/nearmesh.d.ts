/** A place in the world's own coordinates, in metres. It travels rounded to the millimetre. */
export interface Position {
  x: number;
  y: number;
  z: number;
}

/** A position whose height may be left out: `z`, or `y` in a world where y is up. A three.js `Vector3` is one. */
export type Place = { x: number; y: number; z?: number } | { x: number; y?: number; z: number };

/**
 * A string, a JSON value or bytes. Each arrives as its own kind; any typed array or buffer as a `Uint8Array`.
 * Inside a JSON value a typed array becomes an array of numbers, and whatever JSON would lose is refused.
 */
export type Data = string | number | boolean | null | object;

/** What may be sent where a `T` is read: any `Data` if no type was given. */
export type Outgoing<T> = unknown extends T ? Data : T;

/** What a saturated peer does with waiting position updates: nothing, DPMess, or keep each avatar's newest. */
export type Shedding = "off" | "dpmess" | "latest";

/** Whether a peer is in touch with its world. It leaves "reconnecting" by itself, and "closed" never. */
export type Status = "online" | "reconnecting" | "closed";

/** A STUN or TURN server, as an `RTCPeerConnection` takes it. */
export interface IceServer {
  urls: string | string[];
  username?: string;
  credential?: string;
}

export interface JoinOptions<State = any> {
  /** The loader's `http:` or `https:` URL. It may have a path, and one that starts with `/` or `.` is the page's. */
  server: string | URL;
  /** The world's name. Default "main". */
  world?: string;
  /** Where to start. By default the world picks a place among others. */
  position?: Place;
  /** The radius of the area of interest, in metres. By default the world's. */
  aoi?: number;
  /** The avatar's first state. */
  state?: Outgoing<State>;
  /**
   * The JWT that your application issued, for a world that asks for one.
   * A function is called to join, and again whenever the loader no longer takes the last token.
   */
  token?: string | (() => string | undefined | Promise<string | undefined>);
  /**
   * STUN and TURN servers to use beside the loader's.
   * A function is called to join, every ten minutes, and when the peer has lost touch with its world.
   */
  iceServers?: IceServer[] | (() => IceServer[] | Promise<IceServer[]>);
  /** Gives up joining, which then rejects with the signal's reason. It does nothing to a peer that has joined. */
  signal?: AbortSignal;
  /** Default "latest". */
  shedding?: Shedding;
  /** The most links that are open or opening. Default 32, and never under 4. */
  maxLinks?: number;
  /** Links opened a second, sustained. Default 2, and never under 0.1. */
  maxOpens?: number;
  /** Upload in kbit/s. Default 1000, and never under 64. */
  maxUpload?: number;
}

/** A square world and its rules. */
export interface World {
  readonly name: string;
  /** The side of the square, in metres. */
  readonly size: number;
  /** Its least corner, along the two ground axes. */
  readonly origin: [number, number];
  /** The axis that points up. */
  readonly up: "y" | "z";
  /** The default radius of an area of interest, and the largest. */
  readonly aoi: number;
  readonly maxAoi: number;
  readonly method: "cover-plus" | "cover" | "von" | "kawahara";
  /** The most uncovered avatars on one supernode. */
  readonly mnua: number;
  /** Whether peers report their positions and neighbours to the loader. */
  readonly monitor: boolean;
}

/** A snapshot of another avatar. Its owner is a stranger, who chooses its position, pose and state. */
export interface Avatar<State = any> {
  id: string;
  position: Position;
  /** Whether its updates come over a direct link, rather than through relays. */
  direct: boolean;
  /**
   * Milliseconds since the position was last confirmed, counting its wait in this peer's inbox but not time on the wire.
   * An avatar that stands still confirms it every 2.2 s.
   */
  age: number;
  /** The bytes that came with its newest move, if any. */
  pose: Uint8Array;
  /** `undefined` until it has arrived, which an "update" announces. The same object until it changes. */
  state: State | undefined;
  /** The subject of the token that admitted it, once that has arrived. */
  subject: string | undefined;
  /** The claims of that token which the world's `jwt_claims` lists. They arrive with the subject, signed by the loader. */
  claims?: Readonly<Record<string, unknown>>;
}

export interface Message<Payload = any> {
  /** The sender's id, which cannot be forged. */
  from: string;
  /** The subject of the token that admitted the sender, if it has one. It cannot be forged either. */
  subject?: string;
  data: Payload;
}

/** What each event's listeners are given. */
export interface Events<State = any, Payload = any> {
  /** An avatar came into the area of interest. */
  enter: Avatar<State>;
  /** A nearby avatar's position, pose, state or subject changed. */
  update: Avatar<State>;
  /** An avatar left the area of interest or the world. */
  exit: Avatar<State>;
  message: Message<Payload>;
  status: Status;
  /**
   * Trouble after joining: the loader will not let the peer back in, or a function among its options failed. The peer
   * keeps its links and tries again, so this repeats while the trouble lasts. A "status" follows once it is let back in.
   * After a kick or a ban it closes instead.
   */
  error: NearmeshError;
  /** The JSON value that the world's operator sent to everyone. */
  announcement: any;
}

export interface SendOptions {
  /** With `false`, the message arrives at most once and in any order. Default true. */
  reliable?: boolean;
}

export interface BroadcastOptions extends SendOptions {
  /**
   * With `false`, it goes by multicast, as an unreliable one does: one message that neighbours pass on, which costs far
   * less in a crowd, up to 1 KiB. It keeps no order, and `delivered` lists those to whom it is on its way. Default true.
   */
  receipts?: boolean;
  /** Only these get it, each as a message of its own. Those that are not nearby are `failed`. */
  to?: Iterable<string>;
}

/** Messages under one name, apart from the peer's "message" event and from other topics. */
export interface Topic<Payload = any> {
  /** As the peer's `send`. Rejects with "unsupported" if the receiver's release has no topics. */
  send(id: string, data: Outgoing<Payload>, options?: SendOptions): Promise<void>;
  /** As the peer's `broadcast`. */
  broadcast(data: Outgoing<Payload>, options?: BroadcastOptions): Promise<{ delivered: string[]; failed: string[] }>;
  /** Returns the function that unsubscribes. A message for a topic with no listener is dropped. */
  on(name: "message", listener: (message: Message<Payload>) => void): () => void;
}

/** A peer that is connected to the loader, anywhere in the world. */
export interface Member {
  id: string;
  subject: string | undefined;
  /** Where it says that it is. Only `find` gives one, and only in a world with a monitor. */
  position?: Position;
}

/** A snapshot of a thing in the world. Whoever owns it chooses its position, pose and state. */
export interface SharedObject<State = any> {
  id: string;
  position: Position;
  pose: Uint8Array;
  /** `undefined` if it has none. The same object until it changes. */
  state: State | undefined;
  /** The id of the one peer that may change it. `undefined` for the moment between two owners. */
  owner: string | undefined;
  /** The subject of the peer that created it, or else that peer's id. Empty if the operator did. */
  creator: string;
  /** Whether the loader stores it. One that it does not store lasts while someone is near it. */
  persistent: boolean;
  /** Whether others are refused when they claim or remove it. A lock ends when its owner goes. */
  locked: boolean;
}

/** What to change in an object. What is left out stays. */
export interface ObjectChange<State = any> {
  position?: Place;
  /** Up to 64 bytes that travel with the position. */
  pose?: ArrayBufferView | ArrayBuffer;
  /** Up to 4 KiB, for what changes rarely. */
  state?: Outgoing<State>;
  locked?: boolean;
}

export interface NewObject<State = any> extends ObjectChange<State> {
  /** Up to 128 bytes. By default a random one. */
  id?: string;
  position: Place;
  /** Whether the loader is to store it, which the world's `max_stored_objects` must allow. Default false. */
  persistent?: boolean;
}

/** The objects around a peer. Each is seen by those near it, and changed by one owner at a time. */
export interface Objects<State = any> {
  /** Those in the area of interest. With `smooth`, each that another peer owns glides towards its newest position. */
  nearby(options?: { smooth?: boolean }): SharedObject<State>[];
  /** One that is nearby, or that this peer owns. */
  get(id: string): SharedObject<State> | undefined;
  /** As for avatars. "update" also comes for a new owner and for this peer's own changes, and "exit" for a removal. */
  on(name: "enter" | "update" | "exit", listener: (object: SharedObject<State>) => void): () => void;
  /**
   * Creates an object that this peer owns, or resolves to the one that has that id already.
   * A persistent one is on disk by then.
   */
  create(object: NewObject<State>): Promise<SharedObject<State>>;
  /** Makes this peer its owner. With `locked` it is locked at once, so that of several who try only one succeeds. */
  claim(id: string, options?: { locked?: boolean }): Promise<SharedObject<State>>;
  /** For its owner only. Fine to call every frame: at most 20 changes a second are sent, and always the last. */
  update(id: string, change: ObjectChange<State>): void;
  /** Resolves once the newest version of an own, persistent object is on disk. */
  save(id: string): Promise<void>;
  /** Removes it for everyone, unless another peer has locked it. A persistent one is off the disk by then. */
  remove(id: string): Promise<void>;
}

/** How a peer is doing. Counters run from its start. */
export interface Stats {
  /** Links that are open or opening, the most there have been, and how many have opened. */
  links: number;
  peakLinks: number;
  linksOpened: number;
  /** Avatars that it tracks, nearby or not yet. */
  contacts: number;
  /** Nearby avatars whose updates come over a direct link, through other peers, and through the loader. */
  direct: number;
  relayed: number;
  viaLoader: number;
  /** Whether it serves a region. */
  supernode: boolean;
  /** Whether its neighbours cover its surroundings. */
  covered: boolean;
  /** Whether its lag is high enough to shed updates. */
  saturated: boolean;
  /** Smoothed event-loop lag, the wait in its inbox included. */
  lagMs: number;
  /** Smoothed round trip from sending an update on a direct link to its acknowledgement. */
  asrMs: number;
  /** Messages received, position updates shed, and input refused as malformed, forged or over a limit. */
  received: number;
  discarded: number;
  refused: number;
  /** The last by cause, such as `forgedSignal` or `malformedPacket`. Absent while nothing has been refused. */
  refusedBy?: Record<string, number>;
  /** Packets sent, and their bytes with headers. */
  sent: number;
  sentBytes: number;
  /** Upload over the last two seconds, with WebRTC's acks, checks and handshakes, and the frames to the loader. */
  uploadKbps: number;
  /** `sentBytes` in the busiest two seconds. */
  peakUploadKbps: number;
  /** The estimated rate of the uplink. Present only while that, and not `maxUpload`, limits the upload. */
  uplinkKbps?: number;
  /** Calls of `move`. */
  moves: number;
}

/** A peer's view of the overlay, for drawing and diagnosis. Pairs of numbers are points on the ground. */
export interface Insight {
  /** The radius out to which it tracks avatars. */
  watch: number;
  links: { peer: string; purpose: "idle" | "contact" | "duty" | "standing"; viaLoader: boolean }[];
  contacts: {
    id: string;
    position: Position;
    nearby: boolean;
    /** Direct, or why not: a link is opening, none is spare, none could open, or one end has no WebRTC path. */
    route: "direct" | "opening" | "budget" | "blocked" | "loader";
    /** The linked peer that relays its updates. */
    via: string | null;
    hops: number;
  }[];
  /** The regions that it serves, and the one that it reports to. */
  regions: { corner: [number, number]; size: number; depth: number; supernode: string; leaf: boolean }[];
  /** The corners of its Voronoi cell, under "von". */
  cell: [number, number][];
}

/** What nearmesh throws and rejects with. The message gives the cause. One may be a `TypeError` or `RangeError` too. */
export class NearmeshError extends Error {
  private constructor();
  code:
    | "bad-argument"
    | "out-of-range"
    | "too-large"
    | "unreachable"
    | "refused"
    | "not-nearby"
    | "backlog"
    | "undelivered"
    | "closed"
    | "unsupported"
    | "held"
    | "not-owner"
    | "forbidden"
    | "limit"
    | "unsaved";
  /** The kind of a "refused", a "limit" or an "unsaved", where it is one of these. */
  detail?:
    | ("no-such-world" | "full" | "bad-token" | "expired-token" | "version" | "banned" | "kicked")
    | ("no-store" | "world" | "creator" | "peer" | "rate")
    | ("not-persistent" | "no-answer" | "store-failed" | "overruled");
}

/** An avatar in a world. The type arguments are those of `join`. */
export interface Peer<State = any, Payload = any, ObjectState = any> {
  readonly id: string;
  readonly world: World;
  readonly position: Position;
  readonly aoi: number;
  readonly status: Status;
  /** The subject of the token that admitted it. */
  readonly subject: string | undefined;
  /** Its own state, as neighbours get it. The same object until `setState`. */
  readonly state: State | undefined;
  /** The STUN and TURN servers that new links use: the application's, then the loader's, less any that the browser rejects. */
  readonly iceServers: { urls: string[]; username: string; credential: string }[];
  readonly objects: Objects<ObjectState>;
  /** Fine to call every frame: at most 20 moves a second are sent. `pose` is up to 64 bytes. Throws outside the world. */
  move(position: Place, pose?: ArrayBufferView | ArrayBuffer): void;
  /** The avatars in the area of interest. With `smooth`, each glides towards its newest position. */
  nearby(options?: { smooth?: boolean }): Avatar<State>[];
  /** One of them. */
  get(id: string): Avatar<State> | undefined;
  /** Returns the function that unsubscribes. Subscribe straight after `join`: earlier events are not replayed. */
  on<Name extends keyof Events>(name: Name, listener: (value: Events<State, Payload>[Name]) => void): () => void;
  /** Changes the radius of the area of interest, up to `world.maxAoi`. */
  setAoi(radius: number): void;
  /** Replaces the avatar's state, of up to 4 KiB. Neighbours get the newest value. */
  setState(state: Outgoing<State>): void;
  setShedding(policy: Shedding): void;
  /**
   * Sends up to 1 MiB, in order and exactly once, to a nearby avatar or in answer to a message from further away.
   * Resolves when it has arrived, or says why not. With `far`, it reaches anyone in a world with a `directory`.
   */
  send(id: string, data: Outgoing<Payload>, options?: SendOptions & { far?: boolean }): Promise<void>;
  /** Sends to everyone who is nearby now. Resolves to lists of their ids. */
  broadcast(data: Outgoing<Payload>, options?: BroadcastOptions): Promise<{ delivered: string[]; failed: string[] }>;
  /** The messages under one name, for a library that must not mix its own with the application's. */
  topic<TopicPayload = any>(name: string): Topic<TopicPayload>;
  /** Sets kbit/s of `maxUpload` aside for traffic beside the overlay. It replaces the last reservation, and 0 ends it. */
  reserveUpload(kbps: number): void;
  /**
   * Who is connected, this peer included, in a world with a `directory`. A page is in order of id and holds at most 1000.
   * For the next, give its last id as `after`.
   */
  online(options?: { after?: string; limit?: number }): Promise<Member[]>;
  /** The connected peers of one subject, in such a world. */
  find(subject: string): Promise<Member[]>;
  /** Drops the messages of an avatar, or of all with a subject. They stay visible, and are not told. */
  block(idOrSubject: string): void;
  /** Takes back a `block` of the same id or subject. */
  unblock(idOrSubject: string): void;
  /** Whether an avatar is blocked by its id or, once that is known, by its subject. */
  isBlocked(id: string): boolean;
  stats(): Stats;
  insight(): Insight;
  /** Closes the peer at once. Messages and requests for objects get up to a second more, and then it says goodbye. */
  leave(): Promise<void>;
}

/**
 * Joins a world, with types for the avatars' state, the messages and the objects' state.
 * They hold this program to them, and check nothing that another peer sends.
 */
export function join<State = any, Payload = any, ObjectState = any>(
  options: JoinOptions<NoInfer<State>>,
): Promise<Peer<State, Payload, ObjectState>>;
// `ReturnType<typeof join>` reads the last signature, and would get `unknown` for each type from the one above.
/** Joins a world. Several peers can live in one page. */
export function join(options: JoinOptions): Promise<Peer>;
