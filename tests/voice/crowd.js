// Runs the real choice of calls for many avatars, in simulated time. Messages and positions arrive late; no audio flows.
import { Chooser } from "../../peer-wasm/js/voice/chooser.js";

const STEP_MS = 20;
const TICK_MS = 100;
/** From both ends' agreement until a call counts as connected. */
const CONNECT_MS = 600;

/** Mulberry32. */
export function seededRandom(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const distance = ({ position: a }, { position: b }) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

export class Crowd {
  now = 0;
  members = [];
  #due = new Map();
  #delay;

  /** A message takes between the two `delay`s, in ms, and keeps its order. */
  constructor({ seed = 1, delay = [30, 200] } = {}) {
    this.random = seededRandom(seed);
    this.#delay = delay;
  }

  /** A member's `calls` maps ids to when they opened. Its `position` and `hears` may be replaced. */
  add(x, y, { voice = true, ...options } = {}) {
    const index = this.members.length;
    const member = {
      index,
      id: `${Math.floor(this.random() * 1e6)}-${index}`,
      position: { x, y, z: 0 },
      trail: [],
      phase: STEP_MS * Math.floor((this.random() * TICK_MS) / STEP_MS),
      hears: () => true,
      calls: new Map(),
      lastArrivals: new Map(),
      counts: { opened: 0, mostCalls: 0, sent: 0, received: 0, failed: 0 },
    };
    this.members.push(member);
    if (voice) this.startVoice(member, options);
    return member;
  }

  /** Without a word to anyone, if it had voice already. */
  startVoice(member, { maxCalls = 8, range = 10, audio = true } = {}) {
    const session = Math.floor(this.random() * 2 ** 32);
    member.calls.clear();
    member.chooser = new Chooser(member.id, maxCalls, session);
    member.chooser.setProfile({ range, audio, video: false });
  }

  /** Whether both ends have had the call for long enough to connect it. */
  inCall(one, other) {
    return Math.max(one.calls.get(other.id), other.calls.get(one.id)) <= this.now - CONNECT_MS;
  }

  /** `move` is called with each member and the seconds passed, before that member's tick. */
  run(ms, move) {
    for (const end = this.now + ms; this.now < end;) {
      this.now += STEP_MS;
      for (const deliver of this.#due.get(this.now) ?? []) deliver();
      this.#due.delete(this.now);
      for (const member of this.members) {
        if (this.now % TICK_MS !== member.phase) continue;
        move?.(member, TICK_MS / 1000);
        member.trail = [{ id: member.id, position: member.position }, ...member.trail.slice(0, 10)];
        member.chooser?.update(this.now, member.position, this.#seenBy(member), member.hears);
        this.act(member);
      }
    }
  }

  send(from, to, message) {
    const [least, most] = this.#delay;
    const steps = Math.max(1, Math.round((least + this.random() * (most - least)) / STEP_MS));
    const at = Math.max(this.now + steps * STEP_MS, from.lastArrivals.get(to) ?? 0);
    from.lastArrivals.set(to, at);
    from.counts.sent++;
    if (!this.#due.has(at)) this.#due.set(at, []);
    this.#due.get(at).push(() => {
      to.counts.received++;
      to.onMessage?.(message, from);
      to.chooser?.handleMessage(this.now, from.id, message);
      this.act(to);
    });
  }

  act(member) {
    const { calls, counts } = member;
    for (const { type, id, message, failed } of member.chooser?.takeActions() ?? []) {
      if (type === "send") this.send(member, this.members[id.split("-")[1]], message);
      if (type === "close") calls.delete(id);
      if (type === "open") calls.set(id, this.now);
      counts.opened += type === "open";
      counts.failed += failed === true;
      counts.mostCalls = Math.max(counts.mostCalls, calls.size);
    }
  }

  /** Those in an AOI of 10 m. As in a real crowd, a position is 100 ms old close by, and up to 1 s at the edge. */
  #seenBy(member) {
    const seen = [];
    for (const other of this.members) {
      const metres = distance(member, other);
      if (other === member || metres > 10.5 || other.trail.length === 0) continue;
      seen.push(other.trail[Math.min(1 + Math.floor(0.9 * metres), other.trail.length - 1)]);
    }
    return seen;
  }
}

/**
 * Avatars walk between random points of a disc, resting for up to `pause` seconds at each, and then all stand for 5 s.
 * A call counts as new for both of its ends.
 */
export function millAndStand({ seed, avatars = 200, radius, speed, pause = 0, warmUp = 10, seconds = 60 }) {
  const crowd = new Crowd({ seed });
  const { random, members } = crowd;
  const somewhere = () => {
    const [reach, angle] = [radius * Math.sqrt(random()), 2 * Math.PI * random()];
    return { x: reach * Math.cos(angle), y: reach * Math.sin(angle) };
  };
  while (members.length < avatars) Object.assign(crowd.add(...Object.values(somewhere())), { goal: somewhere() });
  const walk = (member, passed) => {
    if (crowd.now < member.restsUntil) return;
    const [{ x, y }, { goal }] = [member.position, member];
    const share = Math.min((speed * passed) / Math.hypot(goal.x - x, goal.y - y), 1);
    member.position = { x: x + share * (goal.x - x), y: y + share * (goal.y - y), z: 0 };
    if (share === 1) Object.assign(member, { goal: somewhere(), restsUntil: crowd.now + 1000 * pause * random() });
  };
  const mean = (of) => members.reduce((sum, member) => sum + of(member), 0) / avatars;
  const hasNearest = (member) => {
    const others = members.filter((other) => other !== member);
    const least = Math.min(...others.map((other) => distance(member, other)));
    return others.some((other) => distance(member, other) === least && crowd.inCall(member, other));
  };

  crowd.run(1000 * warmUp, walk);
  const before = members.map(({ counts }) => ({ ...counts }));
  crowd.run(1000 * seconds, walk);
  const since = (name) => (member) => member.counts[name] - before[member.index][name];
  const milling = {
    newCallsIn5s: (mean(since("opened")) * 5) / seconds,
    mostNewCallsIn5s: (Math.max(...members.map(since("opened"))) * 5) / seconds,
    messagesASecond: mean(since("sent")) / seconds,
    calls: mean(({ calls }) => calls.size),
    withNearest: mean(hasNearest),
  };
  crowd.run(5000);
  const standing = { calls: mean(({ calls }) => calls.size), withNearest: mean(hasNearest) };
  return { crowd, milling, standing };
}
