// The CPU and upload of one Chromium with 0, 1, 4 and 8 calls. The other ends are in a second Chromium.
/* global rig */
import { sleep, until } from "../../tests/browser/harness/index.js";
import { LAUNCHERS } from "../../tests/voice/browsers.js";
import { callsOf, LOUDNESS, openTalker, sentBy, startSite } from "../../tests/voice/talkers.js";
import { cpuSeconds, flags, printResult, scoped } from "../browser/bench.js";

const { seconds } = flags({ seconds: 10 });

const setVolume = (pages, volume) =>
  Promise.all(pages.map((page) => page.evaluate((volume) => (rig.volume.gain.value = volume), volume)));

async function measure(browser, page) {
  const read = async () => [await cpuSeconds(browser), (await sentBy(page)).bytes, performance.now()];
  await sleep(3000);
  const before = await read();
  await sleep(1000 * seconds);
  const [cpu, bytes, ms] = (await read()).map((value, index) => value - before[index]);
  return { cores: (1000 * cpu) / ms, upload_kbps: (8 * bytes) / ms };
}

await scoped(async (t) => {
  const [site, measured, rest] = [await startSite(t), await LAUNCHERS.Chromium(t), await LAUNCHERS.Chromium(t)];
  const hub = await openTalker(t, measured, site, { x: 50, y: 50 }, { tone: 500 });
  const others = [];
  for (const calls of [0, 1, 4, 8]) {
    while (others.length < calls) {
      const page = await openTalker(t, rest, site, { x: 52, y: 48 + others.length / 2 });
      // They talk to the hub alone, so that the machine is not filled by their calls with each other.
      await page.evaluate((hub) => rig.start({ tone: 700, hears: ({ id }) => id === hub }), hub.id);
      others.push(page);
    }
    await until(`it has ${calls} calls`, async () => (await callsOf(hub)).length === calls);
    await setVolume([hub, ...others], LOUDNESS);
    const all_speak = await measure(measured, hub);
    await setVolume([hub, ...others], 0);
    printResult({ calls, all_speak, all_silent: await measure(measured, hub) });
  }
});
