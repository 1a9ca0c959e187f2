import { createWorld } from "nearmesh/testing";
import { expect, onTestFinished, test } from "vitest";

import { guide } from "../server/guide.ts";

test("the guide greets a visitor, says where people are, and ignores nonsense", async () => {
  const world = createWorld({ size: 28, aoi: 16 });
  onTestFinished(world.close);
  guide(await world.join({ subject: "Guide", position: { x: 2, y: 3 } }));
  await world.join({ subject: "Grace", position: { x: 25, y: 13 } });
  const ada = await world.join({ subject: "Ada", position: { x: 5, y: 8 } });
  const heard: string[] = [];
  ada.on("message", ({ data }) => heard.push(data.text));

  await expect.poll(() => ada.nearby().length && heard[0]).toMatch(/^Welcome/);
  await ada.broadcast({ text: 7 });
  await ada.broadcast({ text: "Where is Grace?" });
  await expect.poll(() => heard[1]).toBe("Grace is in the Library.");
  await ada.broadcast({ text: "where is Alan" });
  await expect.poll(() => heard[2]).toBe("I have not seen Alan.");
});
