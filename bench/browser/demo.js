// The default world with demo tabs on autopilot, as the dashboard scores it. As for a visitor, all but one are hidden.
//   scripts/isolated node bench/browser/demo.js [--tabs 12] [--seconds 300] [--screenshots FOLDER]
import { join } from "node:path";

import { launchHeadedChromium, openPage, sleep, startLoader, until } from "../../tests/browser/harness/index.js";
import { flags, printResult, scoped } from "./bench.js";

const { tabs, seconds, screenshots } = flags({ tabs: 12, seconds: 300, screenshots: "" });
const BOTS = 30;
/** Until the loading of the pages has left the monitor's window. */
const SETTLE_MS = 20_000;

await scoped(async (t) => {
  const loader = await startLoader(t, ["--size", 70, "--bots", BOTS]);
  const browser = await launchHeadedChromium(t);
  const pages = [];
  while (pages.length < tabs) pages.push(await openPage(browser, `${loader.url}/?autopilot`));
  const dashboard = await openPage(browser, `${loader.url}/dashboard`);
  await until("all are there", async () => (await loader.summary()).peers === tabs + BOTS);
  await sleep(SETTLE_MS);

  const shown = [];
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(1000)) shown.push(await loader.summary());
  const figures = (name) => shown.map((summary) => summary[name]);
  printResult({
    leastPeers: Math.min(...figures("peers")),
    leastAwareness: Math.min(...figures("awareness")),
    meanAwareness: figures("awareness").reduce((sum, value) => sum + value) / shown.length,
    mostGhost: Math.max(...figures("ghost")),
    consoleProblems: [...pages, dashboard].flatMap((page) => page.problems),
  });

  for (const [name, page] of screenshots ? Object.entries({ dashboard, demo: pages.at(-1) }) : []) {
    await page.bringToFront();
    for (const [suffix, width, height] of [
      ["", 1280, 800],
      ["-phone", 390, 800],
    ]) {
      await page.setViewport({ width, height });
      await sleep(3000);
      await page.screenshot({ path: join(screenshots, `${name}${suffix}.png`) });
    }
  }
});
