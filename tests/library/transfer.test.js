import assert from "node:assert/strict";
import test from "node:test";

import { launchChromium, launchFirefox, startLoader } from "../browser/harness/index.js";
import { browserPuppet, MIB, nativePuppet, untilLinked } from "./puppet.js";

test("1 MiB arrives whole in both directions of every pairing", async (t) => {
  const [chromium, firefox] = [await launchChromium(t), await launchFirefox(t)];
  const open = {
    native: (loader) => nativePuppet(t, loader),
    Chromium: (loader) => browserPuppet("Chromium", chromium, loader),
    Firefox: (loader) => browserPuppet("Firefox", firefox, loader),
  };
  const kinds = Object.keys(open);
  const pairs = [];
  for (const names of kinds.flatMap((one, index) => kinds.slice(index).map((other) => [one, other]))) {
    const loader = await startLoader(t);
    const pair = [await open[names[0]](loader), await open[names[1]](loader)];
    await untilLinked(...pair);
    pairs.push(pair, pair.toReversed());
  }
  // All at once, as each takes nine seconds of its sender's upload budget.
  const transfer = async ([from, to]) => {
    await from.send(to.id, MIB);
    assert.deepEqual(await to.received(), { received: MIB, whole: true }, `from ${from.name} to ${to.name}`);
  };
  await Promise.all(pairs.map(transfer));
});
