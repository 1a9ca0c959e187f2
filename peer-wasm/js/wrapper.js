// The JavaScript API. The build puts the generated bindings (`wasm_bindgen`), the gzipped wasm in base64 (`WASM`) and
// the files imported here before this text, so that the module is one file, which any bundler or page can load as it is.
/* global wasm_bindgen, importBaselines */
/* eslint no-unused-vars: ["error", { varsIgnorePattern: "^(makeAvatar|parseClaims)$" }] -- the wasm calls these */
/** @import * as api from "./nearmesh.d.ts" */
/** @import { Host } from "./host.d.ts" */
import { encode } from "./data.js";
import { demand, NearmeshError, wrapError } from "./errors.js";
import { Listeners } from "./events.js";
import { messageVerbs } from "./messages.js";
import { objectVerbs } from "./objects.js";
import { checkJoinOptions, checkPose, checkText, coordinates, NO_POSE, warnOfUnknown } from "./options.js";
import { loadWasm } from "./runtime.js";
import { explainUnreachable } from "./unreachable.js";

export { NearmeshError };

const EVENTS = ["enter", "update", "exit", "message", "status", "error", "announcement"];

/** @type {(id: string, x: number, y: number, z: number, direct: boolean, age: number, pose?: Uint8Array, state?: unknown, subject?: string, claims?: api.Avatar["claims"]) => api.Avatar} */
const makeAvatar = (id, x, y, z, direct, age, pose, state, subject, claims) => {
  const avatar = { id, position: { x, y, z }, direct, age, pose: pose?.slice() ?? NO_POSE, state, subject };
  return claims ? Object.assign(avatar, { claims }) : avatar;
};

/** Frozen, as every view of the avatar shares the one object. @param {string} json */
const parseClaims = (json) => JSON.parse(json, (_, value) => Object.freeze(value));

/**
 * Starts `work` and waits for it, unless `signal` aborts first.
 * @template T
 * @param {AbortSignal | undefined} signal
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
function unlessAborted(signal, work) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) return abort();
    signal?.addEventListener("abort", abort);
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** @type {(options: api.JoinOptions) => Promise<api.Peer>} */
export async function join(options) {
  try {
    return await joinOn(undefined, options);
  } catch (/** @type {any} */ error) {
    // Only the loader's answer says which method its world runs.
    if (!importBaselines || error?.detail !== "version" || !/leaves out the method/.test(error.message)) throw error;
    const baselines = await importBaselines().catch((cause) => {
      throw wrapError("unreachable", "this world's method needs the loader's /nearmesh-baselines.js", cause);
    });
    return baselines.join(options);
  }
}

/**
 * For the package's other entry points: `join` on a host, or with none in this page.
 * @type {(host: Host | undefined, options: api.JoinOptions) => Promise<api.Peer>}
 */
export async function joinOn(host, options) {
  const settings = checkJoinOptions(options);
  const { signal, firstToken, firstIceServers } = settings;
  const [, token, iceServers] = await unlessAborted(signal, () =>
    Promise.all([loadWasm(!host), firstToken(), firstIceServers()]),
  );

  const listeners = new Listeners(() => handle.want_updates(listeners.has("update"), listeners.has("object update")));
  // The wasm holds this function until the peer leaves, and it holds `handle`, which leaves if it is collected.
  const emit = (/** @type {string} */ key, /** @type {unknown} */ value) => void (handle && listeners.emit(key, value));
  /** @type {any} */
  const handle = new wasm_bindgen.Handle({ ...settings, token, iceServers }, emit, host);
  try {
    await unlessAborted(signal, () => explainUnreachable(settings.server, handle.joined(), host));
  } catch (error) {
    handle.joined().catch(() => {});
    handle.leave();
    throw error;
  }

  const { max_aoi: maxAoi, ...world } = handle.world();
  /** @type {unknown} Decoded when it is first read. */
  let ownState;
  return {
    id: handle.id(),
    world: Object.freeze({ ...world, maxAoi }),
    get position() {
      return handle.position();
    },
    get aoi() {
      return handle.aoi();
    },
    get status() {
      return handle.status();
    },
    get state() {
      return (ownState ??= handle.state());
    },
    get subject() {
      return handle.subject();
    },
    get iceServers() {
      return handle.ice_servers();
    },
    move: (position, pose) => handle.move_to(...coordinates(position, world.up), checkPose(pose)),
    setAoi(radius) {
      demand(typeof radius === "number", "an AOI must be a number");
      handle.set_aoi(radius);
    },
    setState(state) {
      handle.set_state(encode(state));
      ownState = undefined;
    },
    setShedding: (name) => handle.set_shedding(String(name)),
    nearby(options) {
      warnOfUnknown("nearby", options, ["smooth"]);
      return handle.nearby(Boolean(options?.smooth));
    },
    get: (id) => handle.get(checkText(id, "get needs an avatar's id")),
    ...messageVerbs(handle, listeners),
    objects: objectVerbs(handle, world.up, listeners),
    on: listeners.subscriber(EVENTS),
    stats: () => handle.stats(),
    insight: () => handle.insight(),
    leave: () => handle.leave(),
  };
}
