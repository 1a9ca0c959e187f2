// What one loader spends on many reporting connections, and how its dashboard fares meanwhile.
//   cargo build --release --bins --examples
//   scripts/isolated node bench/loader/run.js [--peers 10000] [--side 500] [--seconds 60] [--screenshot FILE]
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { BINARY, launchChromium, sleep, start, startLoader, until } from "../../tests/browser/harness/index.js";
import { flags, megabytes, printResult, scoped } from "../browser/bench.js";

const { peers, side, seconds, screenshot } = flags({ peers: 10_000, side: 500, seconds: 60, screenshot: "" });
/** Until the last join has left the monitor's window. */
const SETTLE_MS = 16_000;

const spread = (values) => ({ median: values.sort((a, b) => a - b)[values.length >> 1], worst: values.at(-1) });

function ownCpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11);
  return (Number(user) + Number(system)) / 100;
}

/** In the page: the time from a click on a column until the table has been drawn in its new order. */
async function timeSort() {
  const first = () => document.querySelector("#peers tr").dataset.peer;
  const [before, clicked] = [first(), performance.now()];
  document.querySelector("#columns button").click();
  do await new Promise(requestAnimationFrame);
  while (first() === before && performance.now() < clicked + 10_000);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - clicked;
}

await scoped(async (t) => {
  const loader = await startLoader(t, ["--size", side], { config: `max_per_address = ${peers + 100}` });
  const { pid } = loader.child;
  const load = [new URL(loader.url).host, peers, side, seconds + 180];
  const standIns = start(t, join(dirname(BINARY), "examples/stand_ins"), load);
  const joined = () => {
    if (standIns.stderr) throw new Error(standIns.stderr);
    return standIns.stdout.includes("joined");
  };
  await until("all have joined", joined, { timeout: 120_000 });

  const page = await (await launchChromium(t, { viewport: { width: 1440, height: 900 } })).newPage();
  await page.goto(`${loader.url}/dashboard`);
  await page.click("#columns button");
  await sleep(SETTLE_MS);

  const [began, cpuBefore] = [performance.now(), ownCpuSeconds(pid)];
  const [sorts, summaries] = [[], []];
  await page.evaluate(() => performance.clearResourceTimings());
  while (performance.now() - began < seconds * 1000) {
    sorts.push(await page.evaluate(timeSort));
    summaries.push(await loader.summary());
    await sleep(2700);
  }
  const cores = (ownCpuSeconds(pid) - cpuBefore) / ((performance.now() - began) / 1000);
  const frames = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.transferSize));
  const metrics = await (await fetch(`${loader.url}/metrics`)).text();
  const droppedReports = Number(metrics.match(/dropped_reports_total\S+ (\S+)/)[1]);
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });

  const least = (figure) => Math.min(...summaries.map((summary) => summary[figure]));
  printResult({
    workload: { peers, side, seconds, nearbyEach: Object.values(summaries[0].routes).reduce((a, b) => a + b) / peers },
    loader: { cores, peakMegabytes: megabytes(pid, "VmHWM"), droppedReports },
    monitor: { leastPeers: least("peers"), leastScored: least("scored"), leastAwareness: least("awareness") },
    dashboard: { sortMs: spread(sorts), frameKilobytes: spread(frames).median / 1000 },
  });
});
