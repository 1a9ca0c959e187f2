// What one loader spends on many reporting connections, and how its dashboard fares meanwhile. Then the same for several.
//   cargo build --release --bins --examples
//   scripts/isolated node bench/loader/run.js [--peers 10000] [--side 500] [--seconds 60] [--loaders 2] [--screenshot FILE]
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { BINARY, launchChromium, sleep, start, startLoader, until } from "../../tests/browser/harness/index.js";
import { startRedis } from "../../tests/cluster/redis.js";
import { flags, megabytes, printResult, scoped } from "../browser/bench.js";

const defaults = { peers: 10_000, side: 500, seconds: 60, loaders: 2, screenshot: "" };
const { peers, side, seconds, loaders: mostLoaders, screenshot } = flags(defaults);
/** Until the last join has left the monitor's window. */
const SETTLE_MS = 16_000;
const TRAFFIC_MS = 5000;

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

/** What is published to one loader comes out of Redis once, and what is published to all `count` times. */
async function trafficOf(redis, count) {
  async function totals() {
    const stats = await redis.cli("INFO", "stats");
    return ["input", "output"].map((way) => Number(stats.match(`total_net_${way}_bytes:(\\d+)`)[1]));
  }
  await sleep(TRAFFIC_MS);
  const before = await totals();
  await sleep(TRAFFIC_MS);
  const [input, output] = (await totals()).map((bytes, index) => (bytes - before[index]) / TRAFFIC_MS);
  const toAll = (output - input) / (count - 1);
  return { toOneKilobytesPerSecond: input - toAll, toAllKilobytesPerSecond: toAll };
}

/** On a file of its own if there is one loader, and else on a Redis. */
async function measure(t, count) {
  const redis = count > 1 ? await startRedis(t) : undefined;
  const args = ["--size", side, ...(redis ? ["--store", redis.url] : [])];
  const config = `key_file = "key"\nmax_per_address = ${peers + 100}`;
  const loaders = await Promise.all(Array.from({ length: count }, () => startLoader(t, args, { config })));
  const [loader, hosts] = [loaders[0], loaders.map(({ url }) => new URL(url).host)];
  const standIns = start(t, join(dirname(BINARY), "examples/stand_ins"), [hosts, peers, side, seconds + 180]);
  const joined = () => {
    if (standIns.stderr) throw new Error(standIns.stderr);
    return standIns.stdout.includes("joined");
  };
  await until("all have joined", joined, { timeout: 120_000 });

  const unwatched = redis && (await trafficOf(redis, count));
  const page = await (await launchChromium(t, { viewport: { width: 1440, height: 900 } })).newPage();
  await page.goto(`${loader.url}/dashboard`);
  await page.click("#columns button");
  await sleep(SETTLE_MS);

  const pids = [...loaders, redis?.process].filter(Boolean).map(({ child }) => child.pid);
  const [began, cpuBefore] = [performance.now(), pids.map(ownCpuSeconds)];
  const [sorts, summaries] = [[], []];
  await page.evaluate(() => performance.clearResourceTimings());
  while (performance.now() - began < seconds * 1000) {
    sorts.push(await page.evaluate(timeSort));
    summaries.push(...(await Promise.all(loaders.map((loader) => loader.summary()))));
    await sleep(2700);
  }
  const elapsed = (performance.now() - began) / 1000;
  const costs = pids.map((pid, index) => ({
    cores: (ownCpuSeconds(pid) - cpuBefore[index]) / elapsed,
    peakMegabytes: megabytes(pid, "VmHWM"),
  }));
  const frames = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.transferSize));
  const metrics = await (await fetch(`${loader.url}/metrics`)).text();
  const droppedReports = Number(metrics.match(/dropped_reports_total\S+ (\S+)/)[1]);
  const drawn = (await (await fetch(`${loader.url}/api/worlds/main/live`)).json()).map.avatars.length;
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });

  const all = (figure) => summaries.map((summary) => summary[figure]);
  const least = (figure) => Math.min(...all(figure));
  return {
    nearbyEach: Object.values(summaries[0].routes).reduce((a, b) => a + b) / peers,
    loaders: costs.slice(0, count),
    redis: redis && { ...costs[count], unwatched },
    monitor: {
      leastPeers: least("peers"),
      leastScored: least("scored"),
      leastAwareness: least("awareness"),
      mostGhost: Math.max(...all("ghost")),
      droppedReports,
    },
    dashboard: { drawn, sortMs: spread(sorts), frameKilobytes: spread(frames).median / 1000 },
  };
}

const single = await scoped((t) => measure(t, 1));
const shared = mostLoaders > 1 ? await scoped((t) => measure(t, mostLoaders)) : undefined;
const shareOfSingle = shared?.loaders.map(({ cores }) => cores / single.loaders[0].cores);
printResult({ workload: { peers, side, seconds }, single, shared, shareOfSingle });
