/** @import { View } from "./view.js" */
import { Sketch } from "./sketch.js";

/**
 * Draws the whole world. Most of it is empty, as a peer knows only its surroundings.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 */
export function drawMinimap(canvas, view) {
  const { origin, size } = view.world;
  const sketch = new Sketch(canvas, [origin[0] + size / 2, origin[1] + size / 2], size);
  sketch.square(origin, size).fill({ colour: "page" });
  sketch.territory(view);
  sketch.circles([view.at], view.aoi * sketch.scale).fill({ colour: "accent", alpha: 0.2 });
  sketch.circles(view.places.values(), 1.5).fill({ colour: "muted" });
  sketch.circles([view.at], 3).fill({ colour: "text" });
}
