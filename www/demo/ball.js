/** @import { Peer, SharedObject } from "../nearmesh.js" */
/** @import { Point } from "./ground.js" */
import { byId } from "../page.js";
import { clampToWorld, distance, toGround, toPosition } from "./ground.js";
import { showTrouble } from "./trouble.js";

/** In AOI radii: how near an avatar comes to kick, where a new ball lands, and a ball's first and last speed a second. */
const REACH = 0.08;
const DROP = 0.25;
const KICK_SPEED = 1.2;
const RESTING_SPEED = 0.02;
/** A ball rolls for this long at its first speed, in all. That keeps it well inside the kicker's AOI. */
const ROLL_S = 0.45;
const KICK_PERIOD_MS = 400;
/** By then a newcomer has heard of the balls around it. */
const ARRIVAL_MS = 3000;

/** @param {SharedObject} object */
export const isBall = ({ state }) => state?.kind === "ball";

/** Whoever walks into a ball claims it, and rolls it for as long as nobody else does the same. */
export class Balls {
  #me;
  #unit;
  #button = byId("drop-ball", HTMLButtonElement);
  /** @type {{ id: string, at: Point, velocity: Point, since: number } | null} */
  #rolling = null;
  #nextKick = 0;
  /** @type {Point | null} */
  #stoodAt = null;

  /** @param {Peer} me */
  constructor(me) {
    this.#me = me;
    this.#unit = Math.min(me.world.aoi, me.world.size);
    this.#button.onclick = () => this.#drop();
    setTimeout(() => this.#drop(), ARRIVAL_MS);
  }

  /** @param {Point} avatar Where the visitor is now. */
  advance(avatar) {
    this.#roll();
    const [from, now] = [this.#stoodAt ?? avatar, performance.now()];
    this.#stoodAt = avatar;
    if (distance(from, avatar) === 0 || now < this.#nextKick) return;
    const ball = this.#nearby().find((ball) => distance(avatar, this.#placeOf(ball)) < REACH * this.#unit);
    if (!ball) return;
    this.#nextKick = now + KICK_PERIOD_MS;
    this.#kick(ball.id, Math.atan2(avatar[1] - from[1], avatar[0] - from[0])).catch(
      showTrouble("The ball did not move"),
    );
  }

  /** @param {boolean} isBallInSight */
  refresh(isBallInSight) {
    this.#button.disabled = isBallInSight;
  }

  #nearby() {
    return this.#me.objects.nearby().filter(isBall);
  }

  /** @param {SharedObject} ball */
  #placeOf(ball) {
    return toGround(this.#me.world, ball.position);
  }

  /** One in sight is enough, so that balls do not pile up in a world with many visitors. */
  async #drop() {
    if (this.#me.status === "closed" || this.#nearby().length > 0) return;
    const { world, position, objects } = this.#me;
    const [x, y] = toGround(world, position);
    const inwards = x < world.origin[0] + world.size / 2 ? 1 : -1;
    const place = toPosition(world, [x + inwards * DROP * this.#unit, y]);
    await objects.create({ position: place, state: { kind: "ball" } }).catch(showTrouble("There is no ball"));
  }

  /**
   * @param {string} id
   * @param {number} angle
   */
  async #kick(id, angle) {
    const at = this.#placeOf(await this.#me.objects.claim(id));
    const speed = KICK_SPEED * this.#unit;
    this.#rolling = { id, at, velocity: [speed * Math.cos(angle), speed * Math.sin(angle)], since: performance.now() };
  }

  #roll() {
    if (!this.#rolling) return;
    const [{ id, at, velocity, since }, { world, objects }, now] = [this.#rolling, this.#me, performance.now()];
    if (objects.get(id)?.owner !== this.#me.id || Math.hypot(...velocity) < RESTING_SPEED * this.#unit) {
      this.#rolling = null;
      return;
    }
    const kept = Math.exp((since - now) / 1000 / ROLL_S);
    /** @type {Point} */
    const free = [at[0] + velocity[0] * ROLL_S * (1 - kept), at[1] + velocity[1] * ROLL_S * (1 - kept)];
    const next = clampToWorld(world, free);
    const bounced = (/** @type {0 | 1} */ axis) => velocity[axis] * kept * (next[axis] === free[axis] ? 1 : -1);
    this.#rolling = { id, at: next, velocity: [bounced(0), bounced(1)], since: now };
    objects.update(id, { position: toPosition(world, next) });
  }
}
