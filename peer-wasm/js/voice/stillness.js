/** How far something may sway and count as still, in metres. */
const SWAY = 0.2;

/** Tells since when a position, or the offset between two, has kept still. */
export class Stillness {
  since = 0;
  #anchor = { x: NaN, y: NaN, z: NaN };

  /** @type {(now: number, x: number, y: number, z: number) => void} */
  update(now, x, y, z) {
    const anchor = this.#anchor;
    if ((x - anchor.x) ** 2 + (y - anchor.y) ** 2 + (z - anchor.z) ** 2 <= SWAY ** 2) return;
    anchor.x = x;
    anchor.y = y;
    anchor.z = z;
    this.since = now;
  }
}
