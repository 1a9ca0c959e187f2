// Turns who a peer says it is into the "token" that the lobby in memory takes: its verdict, as JSON.
/** @import { TestJoinOptions } from "./index.js" */
import { demand } from "../errors.js";

/** The lobby passes the claims on as text. @type {(subject?: string, claims?: object) => string} */
const admit = (subject, claims) => JSON.stringify({ subject, claims: claims && JSON.stringify(claims) });

/** A peer tells the kind of refusal by its first words. @param {string} refusal */
const refuse = (refusal) => JSON.stringify({ refusal });

/** @param {string} token */
function payloadOf(token) {
  try {
    const base64 = token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/");
    return JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))));
  } catch {
    return undefined;
  }
}

/**
 * @param {string | undefined} token Anything else is left for `join` to refuse.
 * @param {string[]} sharedClaims
 */
function judge(token, sharedClaims) {
  if (typeof token !== "string") return token;
  const payload = payloadOf(token);
  if (!payload || typeof (payload.sub ?? "") !== "string") {
    return refuse("the token is not a JWT whose subject, if it has one, is a string");
  }
  if (payload.exp * 1000 < Date.now()) return refuse("the token has expired");
  const claims = Object.fromEntries(sharedClaims.map((name) => [name, payload[name]]));
  return admit(payload.sub, sharedClaims.length > 0 ? claims : undefined);
}

/**
 * The `token` option for these of a test's options.
 * @param {Pick<TestJoinOptions, "subject" | "claims" | "token">} user
 * @param {string[]} sharedClaims
 */
export function admissionOf({ subject, claims, token }, sharedClaims) {
  if (subject === undefined && claims === undefined) {
    return typeof token === "function" ? async () => judge(await token(), sharedClaims) : judge(token, sharedClaims);
  }
  demand(typeof subject === "string", "subject must be a string, and claims need one");
  demand(typeof (claims ?? {}) === "object", "claims must be an object");
  return admit(subject, claims);
}
