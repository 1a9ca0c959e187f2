/** @import { Position, World } from "../nearmesh.js" */
/** @import { Point } from "./ground.js" */
import { clampToWorld, distance, toGround, toPosition } from "./ground.js";

/** In AOI radii a second: 4 m/s in the default world. */
const PACE = 0.4;
/** A tab that wakes from sleep walks on, and does not jump. */
const LONGEST_STEP_S = 0.5;
/** How far from the centre the autopilot roams, in AOI radii, so that tabs keep meeting in a large world. */
const ROAMING_RANGE = 2.5;

/** Walks the visitor's avatar: in a direction, to a target, or from one random target to the next. */
export class Walker {
  autopilot = false;
  /** @type {Point} */
  direction = [0, 0];
  /** @type {Point | null} */
  target = null;
  #world;
  #taken;
  #advancedAt = performance.now();

  /**
   * @param {World} world
   * @param {Position} start
   */
  constructor(world, start) {
    this.#world = world;
    this.at = toGround(world, start);
    this.#taken = this.at;
  }

  /** @param {Point} point */
  headFor(point) {
    this.target = clampToWorld(this.#world, point);
  }

  /** Walks for the time since the last call. */
  advance() {
    const now = performance.now();
    const seconds = Math.min((now - this.#advancedAt) / 1000, LONGEST_STEP_S);
    this.#advancedAt = now;
    if (this.autopilot && !this.target) this.headFor(this.#randomTarget());

    const reach = PACE * Math.min(this.#world.aoi, this.#world.size) * seconds;
    const [x, y] = this.at;
    const [across, down] = this.target ? [this.target[0] - x, this.target[1] - y] : this.direction;
    const length = Math.hypot(across, down);
    if (this.target && length <= reach) [this.at, this.target] = [this.target, null];
    else if (length) this.at = clampToWorld(this.#world, [x + (across / length) * reach, y + (down / length) * reach]);
  }

  /** The avatar's position, if it has changed since the last call. */
  takeMove() {
    if (distance(this.at, this.#taken) === 0) return null;
    this.#taken = this.at;
    return toPosition(this.#world, this.at);
  }

  /** @returns {Point} */
  #randomTarget() {
    const { origin, size, aoi } = this.#world;
    const offset = () => size / 2 + (2 * Math.random() - 1) * Math.min(ROAMING_RANGE * aoi, 0.45 * size);
    return [origin[0] + offset(), origin[1] + offset()];
  }
}
