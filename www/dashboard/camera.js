/** @import { Point, World } from "./live.js" */

/** The least that the map can show, as a share of the default AOI. */
const CLOSEST = 0.2;
/** Room around the world, so that avatars on its edge are whole. */
const BORDER = 1.04;

/** Which part of a world a canvas shows. The second ground axis points down, as in the demo. */
export class Camera {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {World} world
   */
  constructor(canvas, world) {
    this.canvas = canvas;
    this.world = world;
    /** The metres along the canvas's shorter side. */
    this.span = world.size;
    /** @type {Point} */
    this.centre = [world.origin[0] + world.size / 2, world.origin[1] + world.size / 2];
  }

  get zoomed() {
    return this.span < this.world.size;
  }

  /** Pixels a metre. */
  get scale() {
    return Math.max(1, Math.min(this.canvas.clientWidth, this.canvas.clientHeight)) / (this.span * BORDER);
  }

  /**
   * Looks as near to `centre` as the world's edges allow.
   * @param {Point} centre
   */
  look([x, y], span = this.span) {
    const { origin, size, aoi } = this.world;
    this.span = Math.min(size, Math.max(aoi * CLOSEST, span));
    const within = (/** @type {number} */ value, /** @type {number} */ least) =>
      Math.max(least + this.span / 2, Math.min(least + size - this.span / 2, value));
    this.centre = [within(x, origin[0]), within(y, origin[1])];
  }

  /**
   * @param {number} factor
   * @param {Point} fixed The ground point that stays where it is on screen.
   */
  zoom(factor, [x, y] = this.centre) {
    const [centre, before] = [this.centre, this.span];
    this.look(centre, before / factor);
    const shrink = this.span / before;
    this.look([x + (centre[0] - x) * shrink, y + (centre[1] - y) * shrink]);
  }

  /** @returns {(ground: Point) => Point} From the ground to pixels, for the canvas as it is now. */
  projection() {
    const { scale, centre } = this;
    const [left, top] = [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    return ([x, y]) => [left + (x - centre[0]) * scale, top + (y - centre[1]) * scale];
  }

  /**
   * @param {Point} pixel
   * @returns {Point}
   */
  toGround([x, y]) {
    const { scale, centre, canvas } = this;
    return [centre[0] + (x - canvas.clientWidth / 2) / scale, centre[1] + (y - canvas.clientHeight / 2) / scale];
  }
}
