/** @import { Position } from "../nearmesh.js" */
/** @import { Profile } from "./protocol.js" */
import { Bucket } from "./bucket.js";
import { Stillness } from "./stillness.js";

/** A call lasts until this many ranges, so that one who stands at the edge is not called again and again. */
const HANG_UP_AT = 1.1;
const RETRY_MS = { least: 1500, most: 20_000 };
const REST_MS = { least: 10_000, most: 120_000 };

/** What is known of one avatar that is or was nearby, and which may have no voice. Times are in milliseconds. */
export class Neighbour {
  distance = Infinity;
  seenAt = 0;
  /** Whether it is nearby, within reach, not blocked, and let through by `hears`. */
  allowed = false;
  /** @type {Profile | undefined} Present while it is known to have voice. */
  profile;
  /** When to send it a "hello", and how many of those have had no answer. */
  greeting = { at: 0, unanswered: 0 };
  /** Bound what it can cost: the messages read from it, and the calls made with it. */
  messages = new Bucket(100, 100);
  calls = new Bucket(8, 5000);
  #stillness = new Stillness();
  #claimedAt = -Infinity;
  #refusal = { at: -Infinity, ofClaim: false };
  #failures = 0;
  #restsUntil = 0;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** @type {(now: number, here: Position, there: Position) => void} */
  place(now, here, there) {
    const x = there.x - here.x;
    const y = there.y - here.y;
    const z = there.z - here.z;
    this.distance = Math.sqrt(x * x + y * y + z * z);
    this.seenAt = now;
    this.#stillness.update(now, x, y, z);
  }

  /**
   * How long the pair has kept its places, as it does also while it walks together.
   * @param {number} now
   */
  stillFor(now) {
    return now - this.#stillness.since;
  }

  /**
   * The pair's range.
   * @param {Profile} own
   */
  range(own) {
    return Math.min(own.range, this.profile?.range ?? Infinity);
  }

  /** @param {Profile} own */
  isWithinReach(own) {
    return this.distance <= HANG_UP_AT * this.range(own);
  }

  /** @param {Profile} own */
  mayStayInCall(own) {
    const { profile } = this;
    if (!profile || !this.allowed || !this.isWithinReach(own)) return false;
    return own.audio || own.video || profile.audio || profile.video;
  }

  /**
   * @param {number} now
   * @param {Profile} own
   */
  mayBeCalled(now, own) {
    const rested = now >= this.#restsUntil && this.calls.tokens(now) >= 1;
    return this.mayStayInCall(own) && this.distance < this.range(own) && rested;
  }

  /** @param {number} now */
  noteClaim(now) {
    this.#claimedAt = now;
  }

  /** Whether it has said that this avatar is its nearest, and neither has moved since. */
  get claims() {
    return this.#claimedAt >= this.#stillness.since;
  }

  /**
   * @param {number} now
   * @param {boolean} ofClaim
   */
  noteRefusal(now, ofClaim) {
    this.#refusal = { at: now, ofClaim };
  }

  /** It has asked for a call itself, so its last "no" is out of date. */
  forgetRefusal() {
    this.#refusal = { at: -Infinity, ofClaim: false };
  }

  /**
   * The longer nothing has changed, the less likely it is to answer differently.
   * @param {number} now
   * @param {boolean} claim
   */
  mayBeAsked(now, claim) {
    const { at, ofClaim } = this.#refusal;
    const wait = Math.min(Math.max((at - this.#stillness.since) / 2, RETRY_MS.least), RETRY_MS.most);
    return now - at >= wait || (claim && !ofClaim);
  }

  /** @param {number} now */
  noteNoPath(now) {
    this.#restsUntil = now + Math.min(REST_MS.least * 2 ** this.#failures++, REST_MS.most);
  }

  notePath() {
    this.#failures = 0;
  }
}
