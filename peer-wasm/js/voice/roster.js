/** @import { Avatar, Position } from "../nearmesh.js" */
/** @import { Message, Profile } from "./protocol.js" */
import { Bucket } from "./bucket.js";
import { Neighbour } from "./neighbour.js";

const GREET_AGAIN_MS = { least: 2000, most: 120_000 };
/** Those who have left the AOI are remembered, which spares a greeting if they come back. */
const REMEMBERED_MS = 60_000;
const MAX_REMEMBERED = 1024;

/** The nearby avatars, and which of them have voice. It finds that out by greeting them, nearest first. */
export class Roster {
  /** @type {Map<string, Neighbour>} */
  #neighbours = new Map();
  /** @type {Neighbour[]} Those that are allowed, nearest first. */
  #allowed = [];
  #greetings = new Bucket(24, 50);

  /** @param {string} id */
  get(id) {
    return this.#neighbours.get(id);
  }

  get allowed() {
    return this.#allowed;
  }

  /**
   * @param {number} now
   * @param {Profile} own
   * @param {Position} here
   * @param {Avatar[]} avatars
   * @param {(avatar: Avatar) => boolean} allows
   */
  update(now, own, here, avatars, allows) {
    const wereAllowed = this.#allowed;
    for (const avatar of avatars) {
      let neighbour = this.#neighbours.get(avatar.id);
      if (!neighbour) this.#neighbours.set(avatar.id, (neighbour = new Neighbour(avatar.id)));
      neighbour.place(now, here, avatar.position);
      const allowed = neighbour.isWithinReach(own) && allows(avatar);
      if (allowed && !neighbour.allowed) wereAllowed.push(neighbour);
      neighbour.allowed = allowed;
    }
    for (const neighbour of this.#neighbours.values()) {
      if (neighbour.seenAt === now) continue;
      neighbour.allowed = false;
      const tooMany = this.#neighbours.size > avatars.length + MAX_REMEMBERED;
      if (tooMany || now - neighbour.seenAt > REMEMBERED_MS) this.#neighbours.delete(neighbour.id);
    }
    // The last order is nearly right, which makes this cheap.
    this.#allowed = wereAllowed.filter(({ allowed }) => allowed).sort((one, other) => one.distance - other.distance);
  }

  /**
   * The greetings that are due. Strangers beyond the nearest `enough` who have voice are left alone.
   * @param {number} now
   * @param {Profile} own
   * @param {number} enough
   * @returns {Iterable<[Neighbour, Message]>}
   */
  *greet(now, own, enough) {
    for (const neighbour of this.#allowed) {
      const { profile, greeting } = neighbour;
      if (neighbour.mayStayInCall(own)) enough--;
      if (now < greeting.at || (!profile && enough <= 0)) continue;
      if (!this.#greetings.take(now)) return;
      const wait = Math.min(GREET_AGAIN_MS.least * 4 ** greeting.unanswered, GREET_AGAIN_MS.most);
      neighbour.greeting = { at: profile ? Infinity : now + wait, unanswered: greeting.unanswered + 1 };
      yield [neighbour, { type: "hello", profile: own, knows: Boolean(profile) }];
    }
  }

  /**
   * @param {Neighbour} neighbour
   * @param {Profile} profile
   * @param {boolean} knows Whether it has this avatar's profile.
   */
  learn(neighbour, profile, knows) {
    // One who was known may still be owed news of a changed profile.
    const at = !knows ? 0 : neighbour.profile ? neighbour.greeting.at : Infinity;
    Object.assign(neighbour, { profile, greeting: { at, unanswered: 0 } });
  }

  /**
   * It has not answered, so it may have stopped its voice.
   * @param {Neighbour} neighbour
   */
  doubt(neighbour) {
    Object.assign(neighbour, { profile: undefined, greeting: { at: 0, unanswered: 0 } });
  }

  /** This avatar's profile has changed. */
  greetAllAgain() {
    for (const neighbour of this.#neighbours.values()) neighbour.greeting = { at: 0, unanswered: 0 };
  }
}
