/** @import { Point } from "./ground.js" */
/** @import { View } from "./view.js" */
import { theme } from "../page.js";
import { shorten } from "./names.js";
import { Sketch } from "./sketch.js";

/** The canvas's shorter side, in AOI radii. */
const SPAN = 3.1;
/** With more avatars nearby than this, dots shrink and lose their names. */
const CROWD = 40;
const LONGEST_BUBBLE = 44;
/** Only the nearest notes show their words, and only their first ones. */
const NOTES_READ = 12;
const LONGEST_LABEL = 28;

/** The world around the visitor's avatar. */
export class Scene {
  /** @type {Sketch | undefined} */
  #sketch;

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
  }

  /**
   * The ground under a pixel of the last frame.
   * @param {number} x
   * @param {number} y
   */
  pointAt(x, y) {
    return this.#sketch?.toPoint([x, y]);
  }

  /**
   * @param {View} view
   * @param {(id: string) => string | undefined} bubbleOf
   * @param {Set<string>} speakers
   */
  draw(view, bubbleOf, speakers) {
    const sketch = (this.#sketch = new Sketch(this.canvas, view.at, SPAN * view.aoi));
    const radius = view.nearby.length > CROWD ? 3.5 : 7;
    drawGround(sketch, view);
    sketch.territory(view);
    drawReach(sketch, view);
    drawRoutes(sketch, view);
    drawNotes(sketch, view);
    drawSpeakers(sketch, view, speakers);
    drawAvatars(sketch, view, radius);
    drawBalls(sketch, view);
    drawNames(sketch, view, radius);
    for (const { id, at } of [...view.nearby, view]) {
      const text = bubbleOf(id);
      if (text) drawBubble(sketch, at, shorten(text, LONGEST_BUBBLE));
    }
  }
}

/** @type {(sketch: Sketch, view: View) => void} */
function drawGround(sketch, { world: { origin, size }, aoi }) {
  sketch.square(origin, size).fill({ colour: "ground" }).stroke({ colour: "line", width: 2 });
  const step = 2.5 * 2 ** Math.round(Math.log2(aoi / 10));
  const corners = [sketch.toPoint([0, 0]), sketch.toPoint([sketch.width, sketch.height])];
  const [[left, top], [right, bottom]] = corners.map((corner) =>
    corner.map((value, axis) => Math.min(Math.max(value, origin[axis]), origin[axis] + size)),
  );
  /** @type {Point[][]} */
  const grid = [];
  for (let x = Math.ceil(left / step) * step; x <= right; x += step)
    grid.push([
      [x, top],
      [x, bottom],
    ]);
  for (let y = Math.ceil(top / step) * step; y <= bottom; y += step)
    grid.push([
      [left, y],
      [right, y],
    ]);
  sketch.lines(grid).stroke({ colour: "line", alpha: 0.4 });
}

/** @type {(sketch: Sketch, view: View) => void} */
function drawReach(sketch, { at, aoi, target, insight: { watch } }) {
  sketch.circles([at], aoi * sketch.scale).fill({ colour: "accent", alpha: 0.07 });
  sketch.stroke({ colour: "accent", alpha: 0.7, width: 1.5 });
  const caption = (/** @type {number} */ radius, /** @type {string} */ text, /** @type {string} */ colour) => {
    const [x, y] = sketch.toPixel([at[0], at[1] - radius]);
    write(sketch, text, [x, y + 13], colour, 11);
  };
  caption(aoi, "your AOI", "accent");
  if (watch > 1.15 * aoi) {
    sketch.circles([at], watch * sketch.scale).stroke({ colour: "accent", alpha: 0.3, dash: [3, 6] });
    caption(watch, "tracked out to here", "muted");
  }
  if (target) sketch.circles([target], 5).stroke({ colour: "text", alpha: 0.5, width: 1.5 });
}

/**
 * A line for each link whose far end has a known place, and a dashed one from each relay to those that it relays.
 * @type {(sketch: Sketch, view: View) => void}
 */
function drawRoutes(sketch, { at, nearby, tracked, places, insight }) {
  const crowded = nearby.length > CROWD;
  const outer = insight.links.flatMap(({ peer }) => {
    const place = tracked.get(peer);
    return place ? [[at, place]] : [];
  });
  sketch.lines(outer).stroke({ colour: "muted", alpha: 0.25 });

  const relayed = nearby
    .filter(({ direct }) => !direct)
    .map((avatar) => [places.get(avatar.contact?.via ?? "") ?? at, avatar.at]);
  sketch.lines(relayed).stroke(crowded ? { colour: "relayed", alpha: 0.16 } : { colour: "relayed", dash: [5, 5] });

  const direct = nearby.filter(({ direct }) => direct).map((avatar) => [at, avatar.at]);
  sketch.lines(direct).stroke({ colour: "direct", alpha: 0.5, width: crowded ? 1 : 1.5 });
}

/**
 * Each is a pin with a label above it. A label that would cover a nearer one is left out.
 * @type {(sketch: Sketch, view: View) => void}
 */
function drawNotes(sketch, { notes }) {
  const { pen } = sketch;
  sketch
    .circles(
      notes.map(({ at }) => at),
      3,
    )
    .fill({ colour: "object" });
  /** @type {{ x: number, y: number, half: number }[]} */
  const taken = [];
  for (const note of notes.slice(0, NOTES_READ)) {
    const [[x, y], text] = [sketch.toPixel(note.at), shorten(note.text, LONGEST_LABEL)];
    pen.font = `12px ${theme("font")}`;
    const half = pen.measureText(text).width / 2 + 7;
    if (taken.some((other) => Math.abs(other.y - y) < 22 && Math.abs(other.x - x) < other.half + half)) continue;
    taken.push({ x, y, half });
    pen.beginPath();
    pen.rect(x - half, y - 34, 2 * half, 20);
    pen.rect(x - 0.75, y - 14, 1.5, 14);
    sketch.fill({ colour: "object" });
    write(sketch, text, [x, y - 23.5], "page", 12);
  }
}

/** @type {(sketch: Sketch, view: View) => void} */
function drawBalls(sketch, { balls }) {
  sketch.circles(balls, 10).fill({ colour: "object" });
  sketch.circles(balls, 3.5).fill({ colour: "page" });
  sketch.circles(balls, 7.5).stroke({ colour: "page", width: 3, dash: [3.5, 5.9] });
}

/** @type {(sketch: Sketch, view: View, speakers: Set<string>) => void} */
function drawSpeakers(sketch, view, speakers) {
  const places = [view, ...view.nearby].filter(({ id }) => speakers.has(id)).map(({ at }) => at);
  sketch.circles(places, 18).fill({ colour: "good", alpha: 0.3 }).stroke({ colour: "good", width: 1.5 });
}

/** @type {(sketch: Sketch, view: View, radius: number) => void} */
function drawAvatars(sketch, { id, at, nearby, tracked, places, supernodes }, radius) {
  const placesOf = (/** @type {boolean} */ direct) => nearby.filter((one) => one.direct === direct).map(({ at }) => at);
  sketch.circles(tracked.values(), 0.6 * radius).fill({ colour: "muted", alpha: 0.7 });
  sketch.circles(placesOf(false), radius).fill({ colour: "relayed" });
  sketch.circles(placesOf(true), radius).fill({ colour: "direct" });
  const serving = [...places].filter(([id]) => supernodes.has(id)).map(([, place]) => place);
  sketch.circles(serving, radius + 4).stroke({ colour: "supernode", width: 2 });
  sketch.circles([at], 9).fill({ colour: "text" }).stroke({ colour: "accent", width: 3 });
  if (supernodes.has(id)) sketch.circles([at], 14).stroke({ colour: "supernode", width: 2 });
}

/**
 * Nearest first, leaving out any name that would cover another.
 * @type {(sketch: Sketch, view: View, radius: number) => void}
 */
function drawNames(sketch, view, radius) {
  /** @type {{ x: number, y: number, half: number }[]} */
  const taken = [];
  for (const avatar of view.nearby.length > CROWD ? [view] : [view, ...view.nearby]) {
    const [x, centre] = sketch.toPixel(avatar.at);
    const y = centre + (avatar === view ? 26 : radius + 14);
    const half = 3.5 * avatar.name.length;
    if (taken.some((other) => Math.abs(other.y - y) < 14 && Math.abs(other.x - x) < other.half + half)) continue;
    taken.push({ x, y, half });
    write(sketch, avatar.name, [x, y], "text", 12);
  }
}

/** @type {(sketch: Sketch, at: Point, text: string) => void} */
function drawBubble(sketch, at, text) {
  const { pen } = sketch;
  const [x, y] = sketch.toPixel(at);
  pen.font = `13px ${theme("font")}`;
  const width = pen.measureText(text).width + 18;
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 46, width, 26, 9);
  pen.moveTo(x + 5, y - 20);
  pen.lineTo(x, y - 13);
  pen.lineTo(x - 5, y - 20);
  sketch.fill({ colour: "text" });
  write(sketch, text, [x, y - 33], "page", 13);
}

/** @type {(sketch: Sketch, text: string, centre: Point, colour: string, size: number) => void} */
function write({ pen }, text, centre, colour, size) {
  const font = `${size}px ${theme("font")}`;
  Object.assign(pen, { font, fillStyle: theme(colour), globalAlpha: 1, textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, ...centre);
}
