import { NearmeshError } from "nearmesh";
import { createWorld } from "nearmesh/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";

afterEach(() => vi.useRealTimers());

test.for(["real", "fake"])("a neighbour is greeted under %s timers", { timeout: 60_000 }, async (timers) => {
  if (timers === "fake") vi.useFakeTimers();
  const world = createWorld();
  onTestFinished(world.close);
  const ada = await world.join({ subject: "ada", position: { x: 5, y: 5 } });
  ada.on("enter", ({ id }) => ada.send(id, new Uint8Array([1, 2])).catch(() => {}));
  const bob = await world.join({ position: { x: 8, y: 5 } });
  const message = await new Promise((resolve) => bob.on("message", resolve));
  expect(message).toEqual({ from: ada.id, subject: "ada", data: new Uint8Array([1, 2]) });
  await expect(world.join({ world: "other" })).rejects.toBeInstanceOf(NearmeshError);
});
