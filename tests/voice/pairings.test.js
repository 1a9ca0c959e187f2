import { test } from "node:test";

import { LAUNCHERS, startSoundServer } from "./browsers.js";
import { startSite } from "./talkers.js";
import { walkPast } from "./walk.js";

test("a tone comes from its side, fades with distance, and stops at the range, a wall and a block", async (t) => {
  const env = await startSoundServer(t);
  const browsers = { Chromium: await LAUNCHERS.Chromium(t), Firefox: await LAUNCHERS.Firefox(t, { env }) };
  // Each tab both talks and listens, so these are all the pairings.
  for (const names of [
    ["Chromium", "Chromium"],
    ["Firefox", "Chromium"],
    ["Firefox", "Firefox"],
  ]) {
    await t.test(names.join(" and "), async (t) => {
      await walkPast(
        t,
        await startSite(t),
        names.map((name) => browsers[name]),
      );
    });
  }
});
