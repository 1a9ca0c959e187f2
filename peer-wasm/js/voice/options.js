// Checks what the application gives.
/** @import { Avatar, Peer } from "../nearmesh.js" */
/** @import { VoiceError, VoiceOptions } from "./index.js" */
import { demand, makeError, warn } from "./errors.js";

const MOST_CALLS = 32;

/** @param {any} stream */
export function checkStream(stream) {
  demand(stream == null || typeof stream.getAudioTracks === "function", "stream must be a MediaStream, or null");
}

/**
 * @param {Peer} me
 * @param {VoiceOptions} [options]
 */
export function checkOptions(me, options = {}) {
  demand(typeof me?.nearby === "function", "startVoice needs the peer that join resolved to");
  demand(typeof options === "object" && options && !("getTracks" in options), "options must be like { stream, range }");
  const { stream, range = Infinity, maxCalls = 8, hears = () => true, ...unknown } = options;
  checkStream(stream);
  demand(typeof range === "number" && range > 0, "range must be a number of metres above 0");
  const isInBounds = Number.isInteger(maxCalls) && maxCalls >= 1 && maxCalls <= MOST_CALLS;
  demand(isInBounds, `maxCalls must be a whole number from 1 to ${MOST_CALLS}`);
  demand(typeof hears === "function", "hears must be a function");
  for (const name in unknown) warn(`startVoice ignores the option "${name}": it knows stream, range, maxCalls, hears`);

  if (typeof RTCPeerConnection !== "function" || typeof AudioContext !== "function") {
    throw makeError("unsupported", "voice needs a page with WebRTC and Web Audio");
  }
  if (typeof me.topic !== "function") throw makeError("unsupported", "voice needs a later release of nearmesh");
  if (me.status === "closed") throw makeError("closed", "the peer has left");
  return { stream, range, maxCalls, hears };
}

/**
 * `hears`, made safe to call: a stranger's state can make it throw, and a wall that fails must stay shut.
 * @param {(avatar: Avatar) => unknown} hears
 * @param {(error: VoiceError) => void} report Called for the first failure only.
 * @returns {(avatar: Avatar) => boolean}
 */
export function guardHears(hears, report) {
  let reported = false;
  return (avatar) => {
    try {
      const answer = hears(avatar);
      demand(!(answer instanceof Promise), "it must not be async");
      return Boolean(answer);
    } catch (cause) {
      const message = `hears failed, which counts as false: ${Object(cause).message ?? cause}`;
      if (!reported) queueMicrotask(() => report(makeError("bad-argument", message, { id: avatar.id, cause })));
      reported = true;
      return false;
    }
  };
}
