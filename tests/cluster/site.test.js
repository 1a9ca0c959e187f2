// The set-up of deploy/several/.
import assert from "node:assert/strict";
import { test } from "node:test";

import { at, eventsOf, launchChromium, openPage, openPeer, untilAllSeeEachOther } from "../browser/harness/index.js";
import { run } from "../network/deployment.js";
import { inSeconds, SECRET, signWithSecret } from "../network/tokens.js";
import { untilStatus } from "./redis.js";
import { startSite } from "./site.js";

test("three loaders behind nginx", async (t) => {
  const { loaders, proxy, adminToken } = await startSite(t, (text) => `${text}jwt_secret = "${SECRET}"\n`);
  const browser = await launchChromium(t, { ignoreHTTPSErrors: true });
  const enter = (x) =>
    openPeer(browser, proxy, { ...at(x), token: signWithSecret({ sub: `at ${x}`, exp: inSeconds(600) }) });
  const tabs = [await enter(20), await enter(21), await enter(22)];
  const untilWhole = (running) =>
    untilStatus(
      running,
      "each has all",
      (status) => status.loaders === running.length && status.peers === tabs.length && status.scored === tabs.length,
    );

  await t.test("start with no warning, from a unit that systemd accepts", async () => {
    const { stdout, stderr } = await run("systemd-analyze", ["verify", "--man=no", loaders[0].unit]);
    assert.doesNotMatch(stdout + stderr, /nearmesh/);
    await untilWhole(loaders);
    for (const loader of loaders) assert.doesNotMatch(loader.process.stderr, /"level":"(WARN|ERROR)"/);
  });

  await t.test("keep the world whole while each is killed or restarted in turn", async () => {
    await untilAllSeeEachOther(tabs, { direct: true });
    for (const [index, signal] of ["SIGKILL", "SIGTERM", "SIGTERM"].entries()) {
      assert.equal(await loaders[index].process.stop(signal), signal === "SIGTERM" ? 0 : signal);
      tabs.push(await enter(23 + index));
      await untilAllSeeEachOther(tabs);
      await untilWhole(loaders.toSpliced(index, 1));
      await loaders[index].start();
    }
    await untilWhole(loaders);
    for (const tab of tabs) assert.deepEqual([...(await eventsOf(tab, "exit")), ...(await eventsOf(tab, "error"))], []);
  });

  await t.test("serve one dashboard", async () => {
    const page = await openPage(browser, `${proxy.url}/dashboard#token=${adminToken}`);
    await page.waitForFunction(
      (count) => document.querySelectorAll("#peers tr[data-peer]").length === count,
      tabs.length,
    );
  });
});
