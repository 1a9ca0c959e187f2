// The messages on the topic, and the checks on those that arrive. Any member of the world can send anything.

export const TOPIC = "voice";

const MAX_DESCRIPTION = 32 * 1024;
const MAX_CANDIDATE = 512;

/**
 * What an avatar says of its voice. `session` is new with each `startVoice`.
 * @typedef {{ session: number, range: number, audio: boolean, video: boolean }} Profile
 */

/**
 * "hello" asks for one in return unless its sender `knows` the receiver. "ask" is answered by "yes" or "no", and has
 * `claim` if the receiver is the sender's nearest. Whoever says "yes" makes the offer. `call` is the asker's number.
 * @typedef {{ type: "hello", profile: Profile, knows: boolean }
 *   | { type: "ask", call: number, profile: Profile, claim: boolean }
 *   | { type: "yes", call: number, video: boolean }
 *   | { type: "no", call: number }
 *   | { type: "bye", call: number, failed: boolean }
 *   | { type: "signal", call: number } & Signal} Message
 */

/** @typedef {{ description: string } | { candidate: string }} Signal */

/** @type {(value: unknown, longest: number) => boolean} */
const isText = (value, longest) => typeof value === "string" && value.length <= longest;

/** @type {(given: any) => Profile | undefined} */
function readProfile(given) {
  const { session, range, audio, video } = Object(given);
  if (!Number.isSafeInteger(session) || typeof range !== "number" || !(range > 0)) return;
  return { session, range, audio: audio === true, video: video === true };
}

/**
 * The message in `data`, or `undefined` if it is malformed or of a later release.
 * @param {unknown} data
 * @returns {Message | undefined}
 */
export function readMessage(data) {
  const given = Object(data);
  const { type, call } = given;
  const profile = readProfile(given.profile);
  if (type === "hello") return profile && { type, profile, knows: given.knows === true };
  if (!Number.isSafeInteger(call)) return;
  switch (type) {
    case "ask":
      return profile && { type, call, profile, claim: given.claim === true };
    case "yes":
      return { type, call, video: given.video === true };
    case "no":
      return { type, call };
    case "bye":
      return { type, call, failed: given.failed === true };
    case "signal":
      if (isText(given.description, MAX_DESCRIPTION)) return { type, call, description: given.description };
      if (isText(given.candidate, MAX_CANDIDATE)) return { type, call, candidate: given.candidate };
  }
}
