// Agrees with the other ends on whom to be in a call with. It has no I/O, clock or randomness of its own.
/** @import { Avatar, Position } from "../nearmesh.js" */
/** @import { Neighbour } from "./neighbour.js" */
/** @import { Message, Profile, Signal } from "./protocol.js" */
import { Bucket } from "./bucket.js";
import { Policy } from "./policy.js";
import { readMessage } from "./protocol.js";
import { Roster } from "./roster.js";

const ANSWER_WAIT_MS = 4000;

/**
 * One of `maxCalls`: a call, or one that is asked for. An ask that `replaces` a call shares its slot until the answer.
 * @typedef {{ neighbour: Neighbour, call: number, asked?: { at: number, claim: boolean, replaces?: Slot } }} Slot
 */

/**
 * @typedef {{ type: "send", id: string, message: Message }
 *   | { type: "open", id: string, offers: boolean, video: boolean }
 *   | { type: "signal", id: string, signal: Signal }
 *   | { type: "close", id: string, failed: boolean }} Action
 */

/** After each `update`, `handle…` or other change, do what `takeActions` gives, in order. Messages must keep theirs. */
export class Chooser {
  #id;
  #maxCalls;
  #profile;
  #policy;
  #roster = new Roster();
  #asks;
  #lastCall = 0;
  /** @type {Map<string, Slot>} */
  #slots = new Map();
  /** @type {Action[]} */
  #actions = [];

  /**
   * @param {string} id
   * @param {number} maxCalls
   * @param {number} session A random whole number.
   */
  constructor(id, maxCalls, session) {
    this.#id = id;
    this.#maxCalls = maxCalls;
    this.#profile = { session, range: 0, audio: false, video: false };
    this.#policy = new Policy(maxCalls);
    this.#asks = new Bucket(2 * maxCalls + 8, 500);
  }

  takeActions() {
    return this.#actions.splice(0);
  }

  /** @param {string} id */
  rangeWith(id) {
    return this.#roster.get(id)?.range(this.#profile) ?? this.#profile.range;
  }

  /**
   * To be called about ten times a second.
   * @param {number} now In milliseconds.
   * @param {Position} here
   * @param {Avatar[]} avatars
   * @param {(avatar: Avatar) => boolean} allows
   */
  update(now, here, avatars, allows) {
    const own = this.#profile;
    this.#roster.update(now, own, here, avatars, allows);
    for (const slot of this.#slots.values()) {
      if (slot.asked && now - slot.asked.at > ANSWER_WAIT_MS) this.#roster.doubt(slot.neighbour);
      if (!slot.neighbour.mayStayInCall(own)) this.#hangUp(slot);
    }
    for (const [neighbour, hello] of this.#roster.greet(now, own, 3 * this.#maxCalls)) this.#send(neighbour, hello);

    const candidates = this.#roster.allowed.filter((one) => one.mayBeCalled(now, own) || this.#slots.has(one.id));
    // Of several who are equally near, as at a spawn point, one that has a call counts as the nearest.
    candidates.sort((a, b) => a.distance - b.distance || Number(this.#slots.has(b.id)) - Number(this.#slots.has(a.id)));
    this.#policy.update(now, here, candidates);
    this.#askForCalls(now, candidates);
  }

  /**
   * @param {number} now
   * @param {string} from
   * @param {unknown} data
   */
  handleMessage(now, from, data) {
    const neighbour = this.#roster.get(from);
    const message = neighbour?.messages.take(now) && readMessage(data);
    if (!neighbour || !message) return;
    if (message.type === "hello") return this.#learn(neighbour, message.profile, message.knows);
    if (message.type === "ask") return this.#answer(now, neighbour, message);

    const slot = this.#slots.get(from);
    if (slot?.call !== message.call) return;
    if (!slot.asked) {
      if (message.type === "signal") this.#actions.push({ type: "signal", id: from, signal: message });
      if (message.type === "bye") this.#handleBye(now, slot, message.failed);
    } else if (message.type === "yes") {
      this.#open(now, slot, slot.asked.replaces, { offers: false, video: message.video });
    } else if (message.type === "no") {
      neighbour.noteRefusal(now, slot.asked.claim);
      this.#release(slot);
    }
  }

  /**
   * @param {string} id
   * @param {Signal} signal Of this end of the call.
   */
  handleSignal(id, signal) {
    const slot = this.#slots.get(id);
    if (slot) this.#send(slot.neighbour, { type: "signal", call: slot.call, ...signal });
  }

  /** @param {string} id */
  handleConnected(id) {
    this.#slots.get(id)?.neighbour.notePath();
  }

  /**
   * @param {number} now
   * @param {string} id
   * @param {boolean} failed Whether it never connected. One that did is tried again at once.
   */
  handleBroken(now, id, failed) {
    const slot = this.#slots.get(id);
    if (failed) slot?.neighbour.noteNoPath(now);
    if (slot) this.#hangUp(slot, failed);
  }

  /** @param {Omit<Profile, "session">} profile */
  setProfile({ range, audio, video }) {
    const before = this.#profile;
    if (range === before.range && audio === before.audio && video === before.video) return;
    this.#profile = { ...before, range, audio, video };
    this.#roster.greetAllAgain();
    // A call is negotiated once, and with video only if one end has some then.
    if (video === before.video) return;
    this.hangUpAll();
    this.#policy = new Policy(this.#maxCalls);
  }

  hangUpAll() {
    for (const slot of this.#slots.values()) this.#hangUp(slot);
  }

  /** @type {(now: number, candidates: Neighbour[]) => void} */
  #askForCalls(now, candidates) {
    let room = this.#room();
    for (const neighbour of candidates) {
      const verdict = this.#policy.admit(now, neighbour, room);
      const claim = this.#policy.isClaimed(now, neighbour);
      if (!verdict || this.#slots.has(neighbour.id) || !neighbour.mayBeAsked(now, claim)) continue;
      if (!claim && !this.#asks.take(now)) return;
      const [call, replaces] = [++this.#lastCall, this.#slotOf(verdict.replaces)];
      this.#slots.set(neighbour.id, { neighbour, call, asked: { at: now, claim, replaces } });
      this.#send(neighbour, { type: "ask", call, profile: this.#profile, claim });
      room = this.#room();
    }
  }

  /** @type {(now: number, neighbour: Neighbour, ask: Message & { type: "ask" }) => void} */
  #answer(now, neighbour, { call, profile, claim }) {
    this.#learn(neighbour, profile, true);
    neighbour.forgetRefusal();
    if (claim) neighbour.noteClaim(now);
    const earlier = this.#slots.get(neighbour.id);
    // Both have asked at once. The lesser id answers, and the other waits for that.
    if (earlier?.asked && this.#id > neighbour.id) return;
    if (earlier && !earlier.asked) this.#release(earlier);

    const verdict = neighbour.mayBeCalled(now, this.#profile) && this.#policy.admit(now, neighbour, this.#room());
    if (!earlier?.asked && !verdict) return this.#send(neighbour, { type: "no", call });
    const replaces = earlier?.asked ? earlier.asked.replaces : this.#slotOf(verdict ? verdict.replaces : undefined);
    const video = this.#profile.video || profile.video;
    this.#send(neighbour, { type: "yes", call, video });
    this.#open(now, { neighbour, call }, replaces, { offers: true, video });
  }

  /** @type {(neighbour: Neighbour, profile: Profile, knows: boolean) => void} */
  #learn(neighbour, profile, knows) {
    const slot = this.#slots.get(neighbour.id);
    if (profile.session !== neighbour.profile?.session) {
      if (slot) this.#hangUp(slot);
      neighbour.forgetRefusal();
    }
    this.#roster.learn(neighbour, profile, knows);
  }

  /** @type {(now: number, slot: Slot, failed: boolean) => void} */
  #handleBye(now, slot, failed) {
    if (failed) slot.neighbour.noteNoPath(now);
    // It has its reasons, and will ask when they are gone.
    slot.neighbour.noteRefusal(now, false);
    this.#release(slot, failed);
  }

  #room() {
    const slots = [...this.#slots.values()];
    const leaving = new Set(slots.map(({ asked }) => asked?.replaces));
    const staying = slots.filter((slot) => !leaving.has(slot));
    return {
      free: this.#maxCalls - staying.length,
      asking: slots.filter(({ asked }) => asked).length,
      weakest: this.#policy.weakest(staying.filter(({ asked }) => !asked).map(({ neighbour }) => neighbour)),
    };
  }

  /** @param {Neighbour} [neighbour] */
  #slotOf(neighbour) {
    return neighbour && this.#slots.get(neighbour.id);
  }

  /** @type {(now: number, slot: Slot, replaces: Slot | undefined, how: { offers: boolean, video: boolean }) => void} */
  #open(now, { neighbour, call }, replaces, how) {
    if (replaces && this.#slotOf(replaces.neighbour) === replaces) this.#hangUp(replaces);
    this.#slots.set(neighbour.id, { neighbour, call });
    this.#policy.charge(now);
    neighbour.calls.drain(now);
    this.#actions.push({ type: "open", id: neighbour.id, ...how });
  }

  /** @type {(slot: Slot, failed?: boolean) => void} */
  #hangUp(slot, failed = false) {
    this.#send(slot.neighbour, { type: "bye", call: slot.call, failed });
    this.#release(slot, failed);
  }

  /** @type {(slot: Slot, failed?: boolean) => void} */
  #release({ neighbour: { id }, asked }, failed = false) {
    this.#slots.delete(id);
    if (!asked) this.#actions.push({ type: "close", id, failed });
  }

  /** @type {(neighbour: Neighbour, message: Message) => void} */
  #send({ id }, message) {
    this.#actions.push({ type: "send", id, message });
  }
}
