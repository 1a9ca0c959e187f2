import assert from "node:assert/strict";
import test from "node:test";

import { createWorld } from "nearmesh/testing";

test("a neighbour is greeted", async (t) => {
  const world = createWorld();
  t.after(world.close);
  const ada = await world.join({ position: { x: 5, y: 5 } });
  ada.on("enter", ({ id }) => ada.send(id, "hello").catch(() => {}));
  const bob = await world.join({ position: { x: 8, y: 5 } });
  assert.deepEqual(await new Promise((resolve) => bob.on("message", resolve)), { from: ada.id, data: "hello" });
});
