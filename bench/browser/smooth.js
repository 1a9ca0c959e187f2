// How evenly `nearby({ smooth: true })` shows an avatar that walks at 3 m/s, frame by frame, and how far behind.
import { at, launchChromium, openPeer, startLoader, untilAllSeeEachOther } from "../../tests/browser/harness/index.js";
import { flags, percentiles, printResult, scoped } from "./bench.js";

const SPEED = 3;
const WARM_UP_SECONDS = 2;
const { seconds, hz } = flags({ seconds: 20, hz: 20 });

/** Runs in a tab. Both tabs read the one wall clock, so each knows where the walker is. */
function walk({ start, speed, hz }) {
  const x = () => 5 + (speed * (performance.timeOrigin + performance.now() - start)) / 1000;
  setInterval(() => me.move({ x: x(), y: 5 }), 1000 / hz);
}

/** Runs in a tab, and gives each frame's time in seconds and the walker's `x`. */
async function watch({ start, seconds }) {
  const frames = [];
  while (!(frames.at(-1)?.time > seconds)) {
    await new Promise(requestAnimationFrame);
    const time = (performance.timeOrigin + performance.now() - start) / 1000;
    frames.push({ time, x: me.nearby({ smooth: true })[0].position.x });
  }
  return frames;
}

await scoped(async (t) => {
  const aoi = SPEED * (seconds + 10);
  const [loader, browser] = await Promise.all([startLoader(t, ["--size", 2 * aoi, "--aoi", aoi]), launchChromium(t)]);
  const [walker, viewer] = [await openPeer(browser, loader, at(5)), await openPeer(browser, loader, at(6))];
  await untilAllSeeEachOther([walker, viewer], { direct: true });
  const start = await viewer.evaluate(() => performance.timeOrigin + performance.now());
  await walker.evaluate(walk, { start, speed: SPEED, hz });
  const all = await viewer.evaluate(watch, { start, seconds: seconds + WARM_UP_SECONDS });
  const frames = all.filter(({ time }) => time > WARM_UP_SECONDS);
  const speeds = frames.slice(1).map(({ time, x }, index) => (x - frames[index].x) / (time - frames[index].time));
  printResult({
    frames: frames.length,
    share_of_true_speed: percentiles(
      speeds.map((speed) => speed / SPEED),
      [1, 5, 50, 95, 99],
    ),
    behind_ms: percentiles(
      frames.map(({ time, x }) => 1000 * (time - (x - 5) / SPEED)),
      [50, 95, 100],
    ),
  });
});
