// One real tab in a hybrid crowd on one spot: whom it sees, and what that costs its main thread.
//   scripts/isolated node bench/browser/crowd.js [--peers 300] [--period 500ms] [--seconds 30] [--screenshot FILE]
import {
  launchChromium,
  openPage,
  openPeer,
  sleep,
  startLoader,
  startSwarm,
  until,
} from "../../tests/browser/harness/index.js";
import { flags, printResult, scoped } from "./bench.js";

const { peers, period, seconds, screenshot } = flags({ peers: 300, period: "500ms", seconds: 30, screenshot: "" });
const SIZE = 40;
const FRAMES_A_SECOND = 60;

/** Runs in the tab: what a game asks of nearmesh in each frame. */
function play(centre) {
  globalThis.seen = { frames: 0, least: Infinity };
  requestAnimationFrame(function frame(time) {
    me.move({ x: centre + Math.sin(time / 1000), y: centre + Math.cos(time / 1000) });
    const { seen } = globalThis;
    [seen.frames, seen.least] = [seen.frames + 1, Math.min(seen.least, me.nearby({ smooth: true }).length)];
    requestAnimationFrame(frame);
  });
}

await scoped(async (t) => {
  const [loader, browser] = await Promise.all([startLoader(t, ["--size", SIZE]), launchChromium(t)]);
  const workload = ["--peers", peers, "--pattern", "hpa", "--period", period, "--step", 0.7, "--iterations", 2000];
  await startSwarm(t, loader, ["--transport", "hybrid", ...workload]);
  const page = await openPeer(browser, loader, { position: { x: SIZE / 2, y: SIZE / 2 } });
  const seesAll = () => page.evaluate((peers) => me.nearby().length === peers, peers);
  await until("the tab sees the whole crowd", seesAll, { timeout: 180_000, interval: 1000 });
  await sleep(5000);

  const session = await browser.newCDPSession(page);
  await session.send("Performance.enable");
  const metrics = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
  };
  await page.evaluate(play, SIZE / 2);
  const before = await metrics();
  await sleep(seconds * 1000);
  const after = await metrics();
  const { frames, least, stats } = await page.evaluate(() => ({ ...globalThis.seen, stats: me.stats() }));
  const elapsed = after.Timestamp - before.Timestamp;
  const msAFrame = (name) => (1000 * (after[name] - before[name])) / (elapsed * FRAMES_A_SECOND);
  printResult({
    transport: "hybrid",
    leastSeen: least,
    direct: stats.direct,
    mostLinks: stats.peakLinks,
    framesASecond: frames / elapsed,
    mainThreadMsAFrame: { cpu: msAFrame("ThreadTime"), busy: msAFrame("TaskDuration") },
    worldAwareness: (await loader.summary()).awareness,
  });
  if (screenshot) {
    await page.close();
    const demo = await openPage(browser, loader.url);
    await sleep(10_000);
    await demo.screenshot({ path: screenshot });
  }
});
