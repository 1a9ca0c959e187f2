// The release's peers on today's loaders, when those share a Redis.
import { test } from "node:test";

import { launchChromium, until } from "../browser/harness/index.js";
import { startCluster, untilStatus } from "../cluster/redis.js";
import { joinInTab, joinNatively, NEW, OLD, serve } from "./peers.js";

test("the release's tab and native peer link to each other and to today's, each from another loader", async (t) => {
  const { loaders } = await startCluster(t, 3);
  const on = (index, name) => ({ server: loaders[index].url, name, x: 99 + index, y: 20 });
  const peers = [
    await joinInTab(t, await launchChromium(t), await serve(t, OLD, "127.0.0.1:0"), on(0, "old tab")),
    await joinNatively(t, OLD.guest, on(1, "old native")),
    await joinNatively(t, NEW.guest, on(2, "new native")),
  ];
  for (const peer of peers) {
    await until(
      `${peer.name} is linked to both`,
      async () => (await peer.ask("view")).nearby.filter(({ direct }) => direct).length === 2,
    );
  }
  await untilStatus(loaders, "each loader scores all", ({ scored, awareness }) => scored === 3 && awareness === 1);
});
