// How loud a voice is, and from which side it comes.
/** @import { Position } from "../nearmesh.js" */

/** A voice is at its loudest within this many metres, or half of a shorter range, and moves to the middle there. */
const CLOSE = 1;
/** A voice in one ear alone is tiring. */
const WIDEST_PAN = 0.8;

/**
 * The unit vector to the right of one who looks along `facing`, in right-handed axes. Straight up or down has none.
 * @param {Position} facing
 * @param {"y" | "z"} up
 */
export function rightOf({ x, y, z }, up) {
  const length = Math.hypot(x, up === "y" ? z : y);
  if (length === 0) return undefined;
  return up === "y" ? { x: -z / length, y: 0, z: x / length } : { x: y / length, y: -x / length, z: 0 };
}

/**
 * @param {Position} listener
 * @param {Position} right
 * @param {Position} speaker
 * @param {number} range
 * @returns {{ gain: number, pan: number }} `pan` runs from -1 on the left to 1 on the right.
 */
export function placeVoice(listener, right, speaker, range) {
  const [x, y, z] = [speaker.x - listener.x, speaker.y - listener.y, speaker.z - listener.z];
  const [distance, close] = [Math.hypot(x, y, z), Math.min(CLOSE, range / 2)];
  return {
    gain: Math.min(Math.max((range - distance) / (range - close), 0), 1),
    pan: (WIDEST_PAN * (x * right.x + y * right.y + z * right.z)) / Math.max(distance, close),
  };
}
