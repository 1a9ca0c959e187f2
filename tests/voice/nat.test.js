// Two homes behind symmetric NAT, each with both browsers, and coturn and the loader on the public side.
import assert from "node:assert/strict";
import { test } from "node:test";

import { until } from "../browser/harness/index.js";
import { deploy } from "../network/deployment.js";
import { buildInternet, CORE, SYMMETRIC_NAT } from "../network/internet.js";
import { LAUNCHERS, startSoundServer } from "./browsers.js";
import { callsOf, logOf, openTalker, startSite } from "./talkers.js";
import { walkPast } from "./walk.js";

test("voice from behind symmetric NAT", async (t) => {
  const homes = await buildInternet(t, 2);
  await Promise.all(homes.map((home) => home.setRouter(SYMMETRIC_NAT)));
  const [deployment, env] = [await deploy(t, CORE), await startSoundServer(t)];
  await deployment.startCoturn();
  const config = await deployment.text("nearmesh.toml");
  const launched = {};
  const browsersOf = (names) =>
    Promise.all(names.map((name, home) => (launched[name + home] ??= LAUNCHERS[name](t, { env, home: homes[home] }))));

  for (const names of [
    ["Chromium", "Chromium"],
    ["Firefox", "Chromium"],
    ["Firefox", "Firefox"],
  ]) {
    await t.test(`${names.join(" and ")} talk through coturn`, async (t) => {
      const routes = await walkPast(t, await startSite(t, { host: CORE, config }), await browsersOf(names));
      assert.ok(routes.includes("relay"), String(routes));
    });
  }

  await t.test("with no TURN server both ends are told that there is no path", async (t) => {
    const site = await startSite(t, { host: CORE, config: config.replace(/^turn = \[[^\]]*\]/m, "") });
    const browsers = await browsersOf(["Firefox", "Chromium"]);
    const tabs = await Promise.all(
      browsers.map((browser, x) => openTalker(t, browser, site, { x, y: 0 }, { tone: 500 })),
    );
    for (const [index, tab] of tabs.entries()) {
      const isIt = ({ code, id }) => code === "no-path" && id === tabs[1 - index].id;
      await until("it is told", async () => (await logOf(tab, "error")).some(isIt));
      assert.deepEqual([await callsOf(tab), await logOf(tab, "call")], [[], []]);
    }
  });
});
