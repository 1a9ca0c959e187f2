// Checks the application's arguments, and puts them in the shape that the wasm reads.
/** @import * as api from "./nearmesh.d.ts" */
import { bytesOf, encode } from "./data.js";
import { demand, warn, wrapError } from "./errors.js";

export const NO_POSE = new Uint8Array();

const TEXTS = /** @type {const} */ (["world", "shedding"]);
const NUMBERS = /** @type {const} */ (["aoi", "maxLinks", "maxOpens", "maxUpload"]);
const JOIN_OPTIONS = ["server", "position", "state", "token", "iceServers", "signal", ...TEXTS, ...NUMBERS];

/**
 * @param {string} verb
 * @param {unknown} options
 * @param {string[]} known
 */
export function warnOfUnknown(verb, options, known) {
  if (typeof options !== "object") return;
  for (const name in options) {
    if (!known.includes(name)) warn(`${verb} ignores the option "${name}": it knows ${known.join(", ")}`);
  }
}

/**
 * @param {api.Place} position
 * @param {"y" | "z"} up The coordinate that may be left out.
 * @returns {[number, number, number]}
 */
export function coordinates(position, up) {
  const { x, y = up === "y" ? 0 : undefined, z = up === "z" ? 0 : undefined } = position ?? {};
  const complete = typeof x === "number" && typeof y === "number" && typeof z === "number";
  demand(complete, `a position needs the numbers x and ${up === "y" ? "z" : "y"}, and may have ${up}`);
  return [x, y, z];
}

/**
 * @param {unknown} text
 * @param {string} expected
 */
export function checkText(text, expected) {
  demand(typeof text === "string", expected);
  return text;
}

/** @param {unknown} pose */
export function checkPose(pose) {
  const bytes = bytesOf(pose ?? NO_POSE);
  demand(bytes, "a pose must be a Uint8Array or another typed array");
  return bytes;
}

/** @param {unknown} token */
function checkToken(token) {
  demand(token == null || typeof token === "string", "token must be a string, or a function that gives one");
  return token ?? undefined;
}

/** @param {unknown} servers */
function checkIceServers(servers) {
  const expected = "iceServers must be a list of { urls, username, credential }, or a function that gives one";
  const list = servers ?? [];
  demand(Array.isArray(list), expected);
  return list.map((server) => {
    const [urls, username, credential] = [[server?.urls].flat(), server?.username ?? "", server?.credential ?? ""];
    const isText = [...urls, username, credential].every((text) => typeof text === "string");
    demand(isText, expected);
    return { urls, username, credential };
  });
}

/**
 * An option that is a value, or a function that is asked for the first one and for later ones.
 * @template T
 * @param {string} gives
 * @param {unknown} option
 * @param {(value: unknown) => T} check
 */
function renewable(gives, option, check) {
  if (typeof option !== "function") {
    const value = check(option);
    return { first: () => value };
  }
  const ask = async () => check(await option());
  const fail = (/** @type {unknown} */ cause) => {
    throw wrapError("bad-argument", `the function that gives ${gives} failed`, cause);
  };
  return { first: () => ask().catch(fail), ask };
}

/** @param {api.JoinOptions} options */
export function checkJoinOptions(options) {
  warnOfUnknown("join", options, JOIN_OPTIONS);
  const { server, position, state, signal } = options ?? {};
  demand(typeof server === "string" || server instanceof URL, 'join needs a server, as in { server: "http://…" }');
  demand(signal == null || typeof signal.addEventListener === "function", "signal must be an AbortSignal");
  for (const name of TEXTS) demand(typeof (options[name] ?? "") === "string", `${name} must be a string`);
  for (const name of NUMBERS) {
    const value = options[name] ?? 1;
    demand(typeof value === "number" && value > 0, `${name} must be a number above 0`);
  }
  const token = renewable("the token", options.token, checkToken);
  const iceServers = renewable("the ICE servers", options.iceServers, checkIceServers);
  return {
    ...options,
    server: String(server),
    position: position == null ? undefined : coordinates(position, position.y === undefined ? "y" : "z"),
    state: state === undefined ? undefined : encode(state),
    firstToken: token.first,
    askToken: token.ask,
    firstIceServers: iceServers.first,
    askIceServers: iceServers.ask,
  };
}
