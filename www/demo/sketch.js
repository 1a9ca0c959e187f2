/** @import { Point } from "./ground.js" */
/** @import { View } from "./view.js" */
import { freshCanvas, theme } from "../page.js";

/** @typedef {{ colour: string, alpha?: number, width?: number, dash?: number[] }} Ink `colour` names one of the theme. */

/** One drawing of the ground. Places are in metres; line widths and dots are in pixels. */
export class Sketch {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Point} centre
   * @param {number} span The metres across the canvas's shorter side.
   */
  constructor(canvas, centre, span) {
    const { pen, width, height } = freshCanvas(canvas);
    this.pen = pen;
    this.width = width;
    this.height = height;
    this.centre = centre;
    this.scale = Math.min(width, height) / span;
  }

  /** @type {(point: Point) => Point} */
  toPixel([x, y]) {
    return [this.width / 2 + (x - this.centre[0]) * this.scale, this.height / 2 + (y - this.centre[1]) * this.scale];
  }

  /** @type {(pixel: Point) => Point} */
  toPoint([x, y]) {
    return [this.centre[0] + (x - this.width / 2) / this.scale, this.centre[1] + (y - this.height / 2) / this.scale];
  }

  /** @param {Point[][]} runs Each is joined up by straight lines. */
  lines(runs) {
    this.pen.beginPath();
    for (const [first, ...rest] of runs) {
      this.pen.moveTo(...this.toPixel(first));
      for (const point of rest) this.pen.lineTo(...this.toPixel(point));
    }
    return this;
  }

  /**
   * @param {Point} corner
   * @param {number} side
   */
  square(corner, side) {
    this.pen.beginPath();
    this.pen.rect(...this.toPixel(corner), side * this.scale, side * this.scale);
    return this;
  }

  /**
   * @param {Iterable<Point>} centres
   * @param {number} pixels
   */
  circles(centres, pixels) {
    this.pen.beginPath();
    for (const centre of centres) {
      const [x, y] = this.toPixel(centre);
      this.pen.moveTo(x + pixels, y);
      this.pen.arc(x, y, pixels, 0, 2 * Math.PI);
    }
    return this;
  }

  /** @param {Ink} ink */
  fill({ colour, alpha = 1 }) {
    Object.assign(this.pen, { fillStyle: theme(colour), globalAlpha: alpha }).fill();
    return this;
  }

  /** @param {Ink} ink */
  stroke({ colour, alpha = 1, width = 1, dash = [] }) {
    this.pen.setLineDash(dash);
    Object.assign(this.pen, { strokeStyle: theme(colour), globalAlpha: alpha, lineWidth: width }).stroke();
    return this;
  }

  /**
   * What is particular to the world's method: the supernodes' regions, or the Voronoi cell.
   * @param {View} view
   */
  territory({ id, insight: { regions, cell } }) {
    for (const { corner, size, supernode, leaf } of regions) {
      this.square(corner, size);
      if (leaf && supernode === id) this.fill({ colour: "supernode", alpha: 0.06 });
      this.stroke({ colour: "supernode", alpha: leaf ? 0.6 : 0.25, width: 1.5 });
    }
    if (cell.length === 0) return;
    this.lines([[...cell, cell[0]]]).fill({ colour: "good", alpha: 0.09 });
    this.stroke({ colour: "good", alpha: 0.7, width: 1.5 });
  }
}
