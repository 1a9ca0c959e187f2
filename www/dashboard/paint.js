// Draws the map. Shapes of one style share a path, which keeps ten thousand avatars cheap.
/** @import { Camera } from "./camera.js" */
/** @import { Avatar, Live, Point, WorldMap } from "./live.js" */
import { freshCanvas, theme } from "../page.js";
import { formatCount, roundUp } from "./format.js";

const [BROWSER, SUPERNODE, SATURATED] = [1, 2, 4];

/** @type {[colour: string, growth: number, has: (avatar: Avatar) => boolean][]} Later ones cover earlier ones. */
const DOTS = [
  ["text", 1, ([, , , state, flags]) => state !== "silent" && flags === 0],
  ["accent", 1.3, ([, , , , flags]) => flags === BROWSER],
  ["supernode", 1.45, ([, , , , flags]) => (flags & SUPERNODE) > 0],
  ["warn", 1.2, ([, , , , flags]) => (flags & SATURATED) > 0],
];

/**
 * @typedef {object} Sheet
 * @property {CanvasRenderingContext2D} pen
 * @property {(ground: Point) => Point} project
 * @property {number} scale Pixels a metre.
 * @property {Point[]} pixels Each avatar's place on the canvas.
 * @property {number} radius Of an avatar's dot.
 */

/**
 * @param {Camera} camera
 * @param {Live} live
 * @param {Point[]} places Where to draw each of its avatars.
 * @param {Point[]} objects
 * @param {(layer: string) => boolean} shows
 */
export function paint(camera, { world, map, selected }, places, objects, shows) {
  const { pen, width, height } = freshCanvas(camera.canvas);
  const [project, scale] = [camera.projection(), camera.scale];
  const pixels = places.map(project);
  const visible = [...pixels.keys()].filter((index) => {
    const [x, y] = pixels[index];
    return x > -8 && y > -8 && x < width + 8 && y < height + 8;
  });
  const spacing = Math.min(width, height) / Math.sqrt(visible.length + 1);
  const sheet = { pen, project, scale, pixels, radius: Math.max(0.9, Math.min(4, spacing / 9)) };

  pen.fillStyle = theme("page");
  pen.fillRect(...project(world.origin), world.size * scale, world.size * scale);
  if (shows("regions")) paintRegions(sheet, map.regions);
  if (shows("cells")) paintCells(sheet, map.cells);
  // Links that cross every cell would hide the cells.
  const area = Math.min(width, height) ** 2 / (shows("cells") && map.cells.length > 0 ? 4 : 1);
  if (shows("overlay")) paintLinks(sheet, map, "overlay", "muted", area / 25);
  if (shows("near")) paintLinks(sheet, map, "near", "direct", area / 8);
  paintLinks(sheet, map, "loader", "relayed", area / 8);
  if (shows("objects")) paintObjects(sheet, objects);
  const chosen = map.avatars.findIndex(([id]) => id === selected?.id);
  if (chosen >= 0) paintChosen(sheet, map, chosen, selected?.health?.aoi ?? 0);
  paintAvatars(sheet, map.avatars, visible);
  paintMisses(sheet, map.misses);
  paintRuler(sheet, height);
}

/**
 * Strokes what `trace` adds to the path.
 * @param {CanvasRenderingContext2D} pen
 * @param {{ colour: string, alpha?: number, width?: number }} style
 * @param {() => void} trace
 */
function stroke(pen, { colour, alpha = 1, width = 1 }, trace) {
  pen.beginPath();
  trace();
  Object.assign(pen, { strokeStyle: theme(colour), globalAlpha: alpha, lineWidth: width });
  pen.stroke();
  pen.globalAlpha = 1;
}

/** @type {(pen: CanvasRenderingContext2D, from: Point, to: Point) => void} */
function line(pen, from, to) {
  pen.moveTo(...from);
  pen.lineTo(...to);
}

/** @type {(pen: CanvasRenderingContext2D, centre: Point, radius: number) => void} */
function circle(pen, [x, y], radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/** @type {(sheet: Sheet, regions: WorldMap["regions"]) => void} */
function paintRegions({ pen, project, scale }, regions) {
  stroke(pen, { colour: "supernode", alpha: regions.length > 200 ? 0.3 : 0.5 }, () => {
    for (const [corner, side] of regions) pen.rect(...project(corner), side * scale, side * scale);
  });
}

/** @type {(sheet: Sheet, cells: WorldMap["cells"]) => void} */
function paintCells({ pen, project }, cells) {
  stroke(pen, { colour: "accent", alpha: 0.7 }, () => {
    for (const cell of cells) {
      cell.forEach((corner, index) => line(pen, project(corner), project(cell[(index + 1) % cell.length])));
    }
  });
}

/**
 * The more there is to draw, the fainter, so that links never hide the avatars.
 * @type {(sheet: Sheet, map: WorldMap, kind: string, colour: string, ink: number) => void}
 */
function paintLinks({ pen, pixels }, map, kind, colour, ink) {
  const ends = map.links.filter((link) => link[2] === kind).map(([from, to]) => [pixels[from], pixels[to]]);
  const length = ends.reduce((sum, [from, to]) => sum + Math.hypot(from[0] - to[0], from[1] - to[1]), 1);
  const alpha = Math.max(0.07, Math.min(kind === "overlay" ? 0.22 : 0.6, ink / length / 2));
  stroke(pen, { colour, alpha }, () => ends.forEach(([from, to]) => line(pen, from, to)));
}

/** @type {(sheet: Sheet, objects: Point[]) => void} */
function paintObjects({ pen, project }, objects) {
  const side = objects.length > 300 ? 3 : 6;
  pen.fillStyle = theme("object");
  for (const [x, y] of objects.map(project)) pen.fillRect(x - side / 2, y - side / 2, side, side);
}

/** @type {(sheet: Sheet, map: WorldMap, chosen: number, aoi: number) => void} */
function paintChosen({ pen, pixels, project, scale, radius }, map, chosen, aoi) {
  Object.assign(pen, { fillStyle: theme("supernode"), globalAlpha: 0.14 });
  for (const [corner, side] of map.regions.filter(([, , supernode]) => supernode === chosen)) {
    pen.fillRect(...project(corner), side * scale, side * scale);
  }
  stroke(pen, { colour: "text", alpha: 0.7 }, () => {
    for (const [from, to] of map.links) if (from === chosen) line(pen, pixels[from], pixels[to]);
  });
  stroke(pen, { colour: "accent", width: 1.5 }, () => {
    circle(pen, pixels[chosen], aoi * scale);
    circle(pen, pixels[chosen], radius + 5);
  });
}

/** @type {(sheet: Sheet, avatars: Avatar[], visible: number[]) => void} */
function paintAvatars({ pen, pixels, radius }, avatars, visible) {
  for (const [colour, growth, has] of DOTS) {
    const size = radius * growth;
    pen.fillStyle = theme(colour);
    pen.beginPath();
    for (const index of visible.filter((index) => has(avatars[index]))) {
      // A dot this small looks the same as a square, which is far quicker to draw.
      if (size < 1.5) pen.fillRect(pixels[index][0] - size, pixels[index][1] - size, 2 * size, 2 * size);
      else circle(pen, pixels[index], size);
    }
    pen.fill();
  }
  stroke(pen, { colour: "muted", width: Math.min(1.5, radius) }, () => {
    for (const index of visible) if (avatars[index][3] === "silent") circle(pen, pixels[index], radius * 1.2);
  });
}

/**
 * A ring marks the observer, where there is room for that. Misses that have ended are fainter.
 * @type {(sheet: Sheet, misses: WorldMap["misses"]) => void}
 */
function paintMisses({ pen, pixels, radius }, misses) {
  for (const current of [false, true]) {
    const pairs = misses.filter(([, , , ongoing]) => ongoing === current);
    const few = pairs.length <= 200;
    const faded = few ? 0.45 : 0.25;
    stroke(pen, { colour: "bad", alpha: current ? 1 : faded, width: few ? 2 : 1 }, () => {
      for (const [observer, other] of pairs) {
        line(pen, pixels[observer], pixels[other]);
        if (few) circle(pen, pixels[observer], radius + 4);
      }
    });
  }
}

/** @type {(sheet: Sheet, height: number) => void} */
function paintRuler({ pen, scale }, height) {
  const metres = roundUp(40 / scale);
  Object.assign(pen, { fillStyle: theme("muted"), font: `11px ${theme("font")}` });
  pen.fillRect(4, height - 6, metres * scale, 2);
  pen.fillText(`${formatCount(metres)} m`, 4, height - 11);
}
