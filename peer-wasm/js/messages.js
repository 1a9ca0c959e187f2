// The verbs that reach other avatars, look them up or silence them.
/** @import * as api from "./nearmesh.d.ts" */
import { encode } from "./data.js";
import { demand } from "./errors.js";
import { checkText, warnOfUnknown } from "./options.js";

const MAX_PAGE = 1000;
const MAX_TOPIC = 64;

/** Called by the wasm. @type {(from: string, data: unknown, subject?: string) => api.Message} */
export const makeMessage = (from, data, subject) => (subject === undefined ? { from, data } : { from, subject, data });

/** Called by the wasm. @type {(id: string, subject?: string, position?: api.Position) => api.Member} */
export const makeMember = (id, subject, position) => (position ? { id, subject, position } : { id, subject });

/** @param {any} ids */
function checkIds(ids) {
  const expected = "to must be a list of avatars' ids";
  demand(typeof ids === "object" && Symbol.iterator in ids, expected);
  return [...new Set(ids)].map((id) => checkText(id, expected));
}

/**
 * @param {any} handle
 * @param {string} [topic]
 * @returns {Pick<api.Peer, "send" | "broadcast">}
 */
const sendingVerbs = (handle, topic) => ({
  async send(id, data, options) {
    checkText(id, "send needs an avatar's id first");
    warnOfUnknown("send", options, topic ? ["reliable"] : ["reliable", "far"]);
    await handle.send(id, encode(data), topic, options?.reliable ?? true, Boolean(options?.far));
  },
  async broadcast(data, options) {
    warnOfUnknown("broadcast", options, ["reliable", "receipts", "to"]);
    const to = options?.to == null ? undefined : checkIds(options.to);
    const sent = handle.broadcast(encode(data), topic, options?.reliable ?? true, options?.receipts ?? true, to);
    const [delivered, failed] = await sent;
    const reached = new Set(to && delivered);
    return { delivered, failed: to?.filter((id) => !reached.has(id)) ?? failed };
  },
});

/**
 * @param {any} handle
 * @param {import("./events.js").Listeners} listeners
 * @returns {Pick<api.Peer, "send" | "broadcast" | "topic" | "reserveUpload" | "online" | "find" | "block" | "unblock" | "isBlocked">}
 */
export const messageVerbs = (handle, listeners) => ({
  ...sendingVerbs(handle),
  /** @returns {any} Its payload's type is the caller's word. */
  topic(name) {
    const size = typeof name === "string" && !/\p{Surrogate}/u.test(name) ? encode(name).bytes.length : 0;
    demand(size >= 1 && size <= MAX_TOPIC, `a topic's name must be a string of 1 to ${MAX_TOPIC} bytes`);
    return { ...sendingVerbs(handle, name), on: listeners.subscriber(["message"], `topic ${name} `) };
  },
  reserveUpload(kbps) {
    demand(Number.isFinite(kbps) && kbps >= 0, "reserveUpload needs a number of kbit/s, at least 0");
    handle.reserve_upload(kbps);
  },
  async online(options) {
    warnOfUnknown("online", options, ["after", "limit"]);
    const [after, limit] = [options?.after, options?.limit ?? MAX_PAGE];
    demand(typeof limit === "number" && limit >= 1, "limit must be a number, at least 1");
    checkText(after ?? "", "after must be a peer's id");
    return handle.look_up(undefined, after, Math.min(limit, MAX_PAGE));
  },
  find: async (subject) => handle.look_up(checkText(subject, "find needs a subject"), undefined, 0),
  block: (name) => handle.set_blocked(checkText(name, "block needs an id or a subject"), true),
  unblock: (name) => handle.set_blocked(checkText(name, "unblock needs an id or a subject"), false),
  isBlocked: (id) => handle.is_blocked(checkText(id, "isBlocked needs an avatar's id")),
});
