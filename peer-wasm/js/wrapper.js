// The JavaScript API. The build puts the generated bindings (`wasm_bindgen`) and the gzipped wasm in base64 (`WASM`)
// before this text, so that the module is one file, which any bundler or page can load as it is.
/* global wasm_bindgen, WASM */
/* eslint no-unused-vars: ["error", { varsIgnorePattern: "^(decode|makeAvatar|makeMessage)$" }] -- the wasm calls these */

/** @import * as api from "./nearmesh.d.ts" */

const [BYTES, TEXT, JSON_VALUE] = [0, 1, 2];
const EVENTS = ["enter", "update", "exit", "message", "status"];
const NO_POSE = new Uint8Array();
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** @type {Promise<unknown> | undefined} */
let instantiated;

async function instantiate() {
  const gzipped = new Blob([Uint8Array.from(atob(WASM), (letter) => letter.charCodeAt(0))]);
  const wasm = await new Response(gzipped.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  await wasm_bindgen({ module_or_path: wasm });
}

/**
 * @param {string} code
 * @param {string} message
 */
function makeError(code, message) {
  const Kind = { "bad-argument": TypeError, "out-of-range": RangeError, "too-large": RangeError }[code] ?? Error;
  return Object.assign(new Kind(message), { code });
}

/** @type {(holds: unknown, message: string) => asserts holds} */
const demand = (holds, message) => {
  if (!holds) throw makeError("bad-argument", message);
};

/** @param {unknown} value */
function bytesOf(value) {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/** @param {unknown} value */
function encode(value) {
  const bytes = bytesOf(value);
  if (bytes) return { kind: BYTES, bytes };
  // UTF-8 cannot carry half a surrogate pair, and JSON can.
  if (typeof value === "string" && !/\p{Surrogate}/u.test(value)) return { kind: TEXT, bytes: encoder.encode(value) };
  // These would arrive as `{}`.
  const opaque = [Blob, Map, Set, Promise].some((type) => value instanceof type);
  const json = opaque ? undefined : JSON.stringify(value);
  demand(json !== undefined, "data must be a string, a JSON value or a Uint8Array");
  return { kind: JSON_VALUE, bytes: encoder.encode(json) };
}

/**
 * @param {number} kind
 * @param {Uint8Array} bytes
 */
function decode(kind, bytes) {
  if (kind === BYTES) return bytes.slice();
  const text = decoder.decode(bytes);
  try {
    return kind === TEXT ? text : JSON.parse(text);
  } catch {
    // A stranger can call anything JSON.
    return text;
  }
}

/** @type {(id: string, x: number, y: number, z: number, direct: boolean, age: number, pose?: Uint8Array, state?: unknown, subject?: string) => api.Avatar} */
const makeAvatar = (id, x, y, z, direct, age, pose, state, subject) => {
  return { id, position: { x, y, z }, direct, age, pose: pose?.slice() ?? NO_POSE, state, subject };
};

/** @type {(from: string, data: unknown) => api.Message} */
const makeMessage = (from, data) => ({ from, data });

/**
 * @param {api.Place} position
 * @param {"y" | "z"} up The coordinate that may be left out.
 * @returns {[number, number, number]}
 */
function coordinates(position, up) {
  const { x, y = up === "y" ? 0 : undefined, z = up === "z" ? 0 : undefined } = position ?? {};
  const complete = typeof x === "number" && typeof y === "number" && typeof z === "number";
  demand(complete, `a position needs the numbers x and ${up === "y" ? "z" : "y"}, and may have ${up}`);
  return [x, y, z];
}

/** @param {api.JoinOptions} options */
function checked(options) {
  const { server, position, state } = options ?? {};
  demand(typeof server === "string" || server instanceof URL, 'join needs a server, as in { server: "http://…" }');
  for (const name of /** @type {const} */ (["world", "token", "shedding"])) {
    demand(typeof (options[name] ?? "") === "string", `${name} must be a string`);
  }
  for (const name of /** @type {const} */ (["aoi", "maxLinks", "maxOpens", "maxUpload"])) {
    const value = options[name] ?? 1;
    demand(typeof value === "number" && value > 0, `${name} must be a number above 0`);
  }
  return {
    ...options,
    server: String(server),
    position: position == null ? undefined : coordinates(position, position.y === undefined ? "y" : "z"),
    state: state === undefined ? undefined : encode(state),
  };
}

/** @type {typeof api.join} */
export async function join(options) {
  const settings = checked(options);
  await (instantiated ??= instantiate());

  // Each list is replaced, never changed, so a listener may subscribe or unsubscribe while it is called.
  /** @type {Record<string, { listener: (value: any) => void }[]>} */
  const subscriptions = Object.fromEntries(EVENTS.map((name) => [name, []]));
  // The wasm holds this function until the peer leaves, and it holds `handle`, which leaves if it is collected.
  const handle = new wasm_bindgen.Handle(settings, (/** @type {string} */ name, /** @type {unknown} */ value) => {
    if (!handle) return;
    for (const { listener } of subscriptions[name]) {
      try {
        listener(value);
      } catch (error) {
        reportError(error);
      }
    }
  });
  try {
    await handle.joined();
  } catch (/** @type {any} */ error) {
    throw error.code === "unreachable" ? makeError(error.code, `${error.message} at ${settings.server}`) : error;
  }

  const { max_aoi: maxAoi, ...world } = handle.world();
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
    move(position, pose) {
      const bytes = bytesOf(pose ?? NO_POSE);
      demand(bytes, "a pose must be a Uint8Array or another typed array");
      handle.move_to(...coordinates(position, world.up), bytes);
    },
    setAoi(radius) {
      demand(typeof radius === "number", "an AOI must be a number");
      handle.set_aoi(radius);
    },
    setState: (state) => handle.set_state(encode(state)),
    setShedding: (name) => handle.set_shedding(String(name)),
    nearby: (options) => handle.nearby(Boolean(options?.smooth)),
    async send(id, data, options) {
      demand(typeof id === "string", "send needs an avatar's id first");
      await handle.send(id, encode(data), options?.reliable ?? true);
    },
    async broadcast(data, options) {
      const [delivered, failed] = await handle.broadcast(encode(data), options?.reliable ?? true);
      return { delivered, failed };
    },
    on(name, listener) {
      demand(EVENTS.includes(name), `there is no event "${name}", only ${EVENTS.join(", ")}`);
      demand(typeof listener === "function", "a listener must be a function");
      const subscription = { listener };
      const replace = (/** @type {typeof subscriptions[string]} */ list) => {
        subscriptions[name] = list;
        handle.want_updates(subscriptions.update.length > 0);
      };
      replace([...subscriptions[name], subscription]);
      return () => replace(subscriptions[name].filter((other) => other !== subscription));
    },
    stats: () => handle.stats(),
    insight: () => handle.insight(),
    leave: () => handle.leave(),
  };
}
