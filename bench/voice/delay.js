// For each pairing of browsers: the time from coming into range until a tone is heard, and the delay of a call.
/* global rig */
import { sleep, untilAllSeeEachOther } from "../../tests/browser/harness/index.js";
import { LAUNCHERS, PAIRINGS, startSoundServer } from "../../tests/voice/browsers.js";
import { AUDIBLE, LOUDNESS, openTalker, startSite, untilCutOff, untilHeard } from "../../tests/voice/talkers.js";
import { flags, percentiles, printResult, scoped } from "../browser/bench.js";
import { mouthToEar } from "./mouth-to-ear.js";

const RANGE = 7;
/** A pair may open a call every 5 s, after its first eight. */
const BETWEEN_APPROACHES_MS = 3000;
const { approaches, beeps } = flags({ approaches: 10, beeps: 20 });

/** Runs in the listener's tab. It steps into range, and gives the milliseconds until its output has the tone. */
async function stepIn({ tone, audible }) {
  const began = performance.now();
  me.move({ x: 53, y: 50 });
  while (rig.hear(tone).level < audible) await new Promise((resolve) => setTimeout(resolve, 10));
  return performance.now() - began;
}

async function timeApproaches(speaker, listener) {
  const times = [];
  while (times.length < approaches) {
    await listener.evaluate(() => me.move({ x: 59, y: 50 }));
    await untilCutOff(speaker, listener);
    await sleep(BETWEEN_APPROACHES_MS);
    times.push(await listener.evaluate(stepIn, { tone: speaker.tone, audible: AUDIBLE }));
  }
  return times;
}

for (const names of PAIRINGS) {
  await scoped(async (t) => {
    const [site, env] = [await startSite(t), await startSoundServer(t)];
    const launch = (name) => LAUNCHERS[name](t, { env, ignoreDefaultArgs: ["--mute-audio"] });
    const [speaking, listening] = [await launch(names[0]), await launch(names[1])];
    const speaker = await openTalker(t, speaking, site, { x: 50, y: 50 }, { tone: 500, range: RANGE });
    const listener = await openTalker(t, listening, site, { x: 59, y: 50 }, { stream: null, range: RANGE });
    await untilAllSeeEachOther([speaker, listener]);
    const heardAfter = await timeApproaches(speaker, listener);
    await untilHeard(listener, speaker);

    await speaker.evaluate(() => rig.context.close().then(() => rig.voice.setStream()));
    const delays = await mouthToEar(t, env, { beeps, loudness: LOUDNESS });
    printResult({
      pairing: names.join(" to "),
      heard_after_ms: percentiles(heardAfter, [50, 100]),
      mouth_to_ear_ms: { beeps: delays.length, ...percentiles(delays, [50, 100]) },
    });
  });
}
