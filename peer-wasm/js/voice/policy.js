// Whether a new call is worth making, and which call gives way to it. Both ends ask themselves the same.
//
// In a crowd that moves, the nearest change faster than calls can be opened. So calls with passers-by come out of a
// small budget, and a pair that keeps still earns its call whatever is left of that.
/** @import { Position } from "../nearmesh.js" */
/** @import { Neighbour } from "./neighbour.js" */
import { Bucket } from "./bucket.js";
import { Stillness } from "./stillness.js";

/** In a crowd, the budget gains one call in this time. */
const BUDGET_PERIOD_MS = 10_000;
/** Nothing opens calls faster than this, in the long run. */
const FASTEST_PERIOD_MS = 500;
/**
 * How long a pair keeps still before it may use the budget's reserve, claim a nearest, and need no budget. People who
 * mill about pause too, so the last two are as late as they can be: a claim must still connect within 5 s.
 */
const PAUSED_MS = 1200;
const CLAIM_MS = 3200;
const SETTLED_MS = 12_000;
/** A call gives way only to someone nearer by this many metres, which is more than a still pair can sway. */
const NEARER_BY = 0.4;
/** Until a pair has stood for `CLAIM_MS`, it must also be within this share of that call's distance. */
const MUCH_NEARER = 0.6;
/** A nearest neighbour need only be within this share. */
const JUST_NEARER = 0.9;

export class Policy {
  #maxCalls;
  #reserve;
  #budget;
  #ceiling;
  /** @type {Neighbour[]} */
  #candidates = [];
  #nearestSince = 0;
  #stillness = new Stillness();

  /** @param {number} maxCalls */
  constructor(maxCalls) {
    this.#maxCalls = maxCalls;
    this.#reserve = Math.ceil(maxCalls / 2);
    this.#budget = new Bucket(maxCalls + this.#reserve + 1, BUDGET_PERIOD_MS);
    this.#ceiling = new Bucket(2 * maxCalls + 8, FASTEST_PERIOD_MS);
  }

  /**
   * @param {number} now
   * @param {Position} here
   * @param {Neighbour[]} candidates Those that are in a call or could be, nearest first.
   */
  update(now, { x, y, z }, candidates) {
    this.#stillness.update(now, x, y, z);
    if (candidates[0] !== this.#candidates[0]) this.#nearestSince = now;
    this.#candidates = candidates;
  }

  /**
   * Whether it is the nearest, and has been so and still for long enough.
   * @param {number} now
   * @param {Neighbour} neighbour
   */
  isClaimed(now, neighbour) {
    return neighbour === this.#candidates[0] && Math.min(neighbour.stillFor(now), now - this.#nearestSince) >= CLAIM_MS;
  }

  /**
   * @param {number} now
   * @param {Neighbour} neighbour
   * @param {object} slots
   * @param {number} slots.free
   * @param {number} slots.asking How many wait for an answer, and so may yet be charged.
   * @param {Neighbour} [slots.weakest]
   * @returns {{ replaces?: Neighbour } | undefined} Nothing if there is to be no call.
   */
  admit(now, neighbour, { free, asking, weakest }) {
    if (this.#ceiling.tokens(now) - asking < 1) return;
    const standing = this.isClaimed(now, neighbour) ? 2 : Number(neighbour.claims);
    // In a crowd some always happen to walk the same way, so only those who stand have settled.
    const stoodFor = Math.min(neighbour.stillFor(now), now - this.#stillness.since);
    const crowded = this.#candidates.length > this.#maxCalls;
    if (crowded && !standing && stoodFor < SETTLED_MS && !this.#affords(now, neighbour, free, asking)) return;
    if (free > 0) return {};

    if (!weakest || standing < this.#standing(weakest)) return;
    const { distance } = neighbour;
    const share = stoodFor < CLAIM_MS ? MUCH_NEARER : 1;
    const nearer = distance < Math.min(weakest.distance - NEARER_BY, share * weakest.distance);
    const outranks = standing === 2 ? distance < JUST_NEARER * weakest.distance : standing > this.#standing(weakest);
    return nearer || outranks ? { replaces: weakest } : undefined;
  }

  /**
   * Of those in a call, the first to give way.
   * @param {Neighbour[]} neighbours
   * @returns {Neighbour | undefined}
   */
  weakest(neighbours) {
    return [...neighbours].sort((a, b) => this.#standing(a) - this.#standing(b) || b.distance - a.distance)[0];
  }

  /** @param {number} now */
  charge(now) {
    this.#ceiling.drain(now);
    if (this.#candidates.length > this.#maxCalls) this.#budget.drain(now);
  }

  /** @type {(now: number, neighbour: Neighbour, free: number, asking: number) => boolean} */
  #affords(now, neighbour, free, asking) {
    const tokens = this.#budget.tokens(now) - asking;
    if (neighbour.stillFor(now) >= PAUSED_MS) return tokens >= 1;
    // A passer-by must be among the nearer ones. Filling a free slot comes before a swap, which ends a call as well.
    const isNear = neighbour.distance <= (this.#candidates[2 * this.#maxCalls]?.distance ?? Infinity);
    return isNear && tokens >= this.#reserve + (free > 0 ? 1 : 2);
  }

  /**
   * The call with this avatar's nearest goes last, and before it those with avatars whose nearest it is.
   * @param {Neighbour} neighbour
   */
  #standing(neighbour) {
    return neighbour === this.#candidates[0] ? 2 : Number(neighbour.claims);
  }
}
