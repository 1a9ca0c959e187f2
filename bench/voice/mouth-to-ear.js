// Plays beeps into the sound server's microphone and finds them in its speakers. Both are recorded on one clock.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { scratchFolder, sleep, start } from "../../tests/browser/harness/index.js";

const RATE = 48_000;
const BEEP_SECONDS = 0.3;
const PERIOD_SECONDS = 1;
/** The jitter buffer settles during these. */
const WARM_UP_BEEPS = 5;
const FORMAT = ["--raw", "--format=float32le", `--rate=${RATE}`, "--latency-msec=20"];

/** Each beep has a gliding pitch with overtones, so that noise suppression takes it for speech. */
function beepTrack(beeps, loudness) {
  return Float32Array.from({ length: beeps * PERIOD_SECONDS * RATE }, (_, index) => {
    const time = (index / RATE) % PERIOD_SECONDS;
    const phase = 2 * Math.PI * (180 * time + 150 * time ** 2);
    return time < BEEP_SECONDS ? (loudness * (Math.sin(phase) + Math.sin(2 * phase) + Math.sin(3 * phase))) / 2 : 0;
  });
}

/** The times in seconds at which sound follows a silence. */
function onsets(samples) {
  const threshold = 0.1 * samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  const found = [];
  let lastLoud = -Infinity;
  samples.forEach((sample, index) => {
    if (Math.abs(sample) <= threshold) return;
    if (index - lastLoud > BEEP_SECONDS * RATE) found.push(index / RATE);
    lastLoud = index;
  });
  return found;
}

/** The delay in milliseconds of each beep that was heard. `env` is that of the sound server's clients. */
export async function mouthToEar(t, env, { beeps, loudness }) {
  const folder = await scratchFolder(t);
  const [played, recorded] = ["played", "recorded"].map((name) => join(folder, name));
  await writeFile(played, beepTrack(WARM_UP_BEEPS + beeps, loudness));
  const map = ["--channels=4", "--channel-map=front-left,front-right,rear-left,rear-right"];
  const recorder = start(t, "parec", [...FORMAT, ...map, "--device=room.monitor", recorded], { env });
  await start(t, "pacat", [...FORMAT, "--channels=1", "--device=mouth", played], { env }).exited;
  await sleep(500);
  await recorder.stop();

  const frames = new Float32Array(new Uint8Array(await readFile(recorded)).buffer);
  const [ear, mouth] = [0, 2].map((channel) => onsets(frames.filter((_, index) => index % 4 === channel)));
  return mouth.slice(WARM_UP_BEEPS).flatMap((spoken) => {
    const heard = ear.find((time) => time > spoken && time < spoken + PERIOD_SECONDS);
    return heard === undefined ? [] : [1000 * (heard - spoken)];
  });
}
