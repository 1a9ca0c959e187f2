import { expect, test } from "vitest";

import { type Point, roomAt, step } from "../web/plan.ts";

function walk(from: Point, dx: number, dy: number) {
  for (let count = 0; count < 20; count++) from = step(from, dx, dy);
  return from;
}

test("a wall stops a walker, and a door lets one through", () => {
  expect(roomAt(walk({ x: 7, y: 2 }, 0.4, 0))?.name).toBe("Lobby");
  expect(roomAt(walk({ x: 7, y: 6.5 }, 0.4, 0))?.name).toBe("Stage");
});

test("nobody walks out of the building", () => {
  expect(roomAt(walk({ x: 3, y: 3 }, -0.4, -0.4))?.name).toBe("Lobby");
});
