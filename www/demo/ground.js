// The ground plane, whichever axis is up and wherever the world's origin lies.
/** @import { Position, World } from "../nearmesh.js" */

/** @typedef {readonly [number, number]} Point In the world's two ground coordinates. */

/** @type {(world: World, position: Position) => Point} */
export const toGround = (world, { x, y, z }) => [x, world.up === "y" ? z : y];

/** @type {(world: World, point: Point) => Position} */
export const toPosition = (world, [x, second]) => (world.up === "y" ? { x, y: 0, z: second } : { x, y: second, z: 0 });

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @type {(world: World, point: Point) => Point} */
export function clampToWorld({ origin, size }, point) {
  const clamp = (/** @type {0 | 1} */ axis) => Math.min(Math.max(point[axis], origin[axis]), origin[axis] + size);
  return [clamp(0), clamp(1)];
}
