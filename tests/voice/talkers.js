// Tabs that send a tone and measure what they hear.
/* global rig */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, join } from "node:path";

import { openPeer, ROOT, startLoader, until } from "../browser/harness/index.js";

/** A tone's amplitude at its source, and the least that counts as heard and the most that counts as silence. */
export const [LOUDNESS, AUDIBLE, SILENT] = [0.3, 0.01, 0.0005];

/** A loader, whose `pageUrl` is that of an application which has the voice module among its own files. */
export async function startSite(t, { host = "127.0.0.1", config } = {}) {
  const server = createServer(async ({ url }, response) => {
    const isScript = url.endsWith(".js");
    response.writeHead(200, { "content-type": isScript ? "text/javascript" : "text/html", connection: "close" });
    const page = '<!doctype html><title>voice</title><link rel="icon" href="data:,">';
    response.end(isScript ? await readFile(join(ROOT, "peer-wasm/js/voice", basename(url))) : page);
  });
  await once(server.listen(0, host).unref(), "listening");
  const loader = await startLoader(t, [], { listen: `${host}:0`, config });
  return Object.assign(loader, { pageUrl: `http://${host}:${server.address().port}/` });
}

/** Runs in a tab, and gives it the global `rig`. */
async function installRig(loudness) {
  const { startVoice } = await import("/voice/index.js");
  const rig = (globalThis.rig = { startVoice, log: [], walled: [], connections: [] });
  // Weakly, so that they can be collected. An overlay link has no receiver.
  globalThis.RTCPeerConnection = class extends RTCPeerConnection {
    setLocalDescription(...given) {
      if (this.getReceivers().length) rig.connections.push(new WeakRef(this));
      return super.setLocalDescription(...given);
    }
  };
  rig.open = () => rig.connections.map((one) => one.deref()).filter((one) => one && one.signalingState !== "closed");

  /** A stream with a tone, which warbles a little: Opus takes a steady one for background noise. */
  rig.tone = (frequency, type = "sine") => {
    const context = (rig.context ??= new AudioContext());
    const [tone, warble] = [
      new OscillatorNode(context, { frequency, type }),
      new OscillatorNode(context, { frequency: 5 }),
    ];
    const end = new MediaStreamAudioDestinationNode(context, { channelCount: 1 });
    rig.volume = new GainNode(context, { gain: loudness });
    warble.connect(new GainNode(context, { gain: 20 })).connect(tone.frequency);
    tone.connect(rig.volume).connect(end);
    for (const oscillator of [tone, warble]) oscillator.start();
    return end.stream;
  };

  rig.start = async ({ tone, ...options } = {}) => {
    const hears = ({ id }) => !rig.walled.includes(id);
    const voice = (rig.voice = await startVoice(me, { hears, ...(tone && { stream: rig.tone(tone) }), ...options }));
    for (const type of ["call", "hangup", "speaking", "playing", "error"]) {
      voice.on(type, ({ id, speaking, code } = {}) => rig.log.push({ type, id, speaking, code }));
    }
    const splitter = voice.output.connect(new ChannelSplitterNode(voice.output.context, { numberOfOutputs: 2 }));
    rig.ears = [0, 1].map((side) =>
      splitter.connect(new AnalyserNode(splitter.context, { fftSize: 8192, smoothingTimeConstant: 0 }), side),
    );
  };

  /** The amplitudes within 100 Hz of a frequency in the last 170 ms of the output. */
  rig.hear = (frequency) => {
    const [left, right] = rig.ears.map((ear) => {
      const decibels = new Float32Array(ear.frequencyBinCount);
      ear.getFloatFrequencyData(decibels);
      const bin = (hertz) => Math.round((hertz * ear.fftSize) / ear.context.sampleRate);
      const band = decibels.subarray(bin(frequency - 100), bin(frequency + 100));
      // A sine of amplitude 1 gives this power under the analyser's Blackman window.
      return Math.sqrt(band.reduce((power, level) => power + 10 ** (level / 10), 0) / 0.076);
    });
    return { left, right, level: Math.hypot(left, right) };
  };

  /** Sums over the open calls. `bytes` is all that they have sent, with UDP and IP headers. */
  rig.sent = async () => {
    const sum = { bytes: 0, audioPackets: 0, routes: [] };
    for (const report of await Promise.all(rig.open().map((connection) => connection.getStats()))) {
      for (const stat of report.values()) {
        if (stat.type === "outbound-rtp" && stat.kind === "audio") sum.audioPackets += stat.packetsSent;
        if (stat.type === "transport") sum.bytes += stat.bytesSent + 28 * stat.packetsSent;
        if (stat.type !== "candidate-pair" || !stat.nominated) continue;
        sum.routes.push(...[stat.localCandidateId, stat.remoteCandidateId].map((id) => report.get(id)?.candidateType));
      }
    }
    return sum;
  };
}

/** A tab that has joined at `position`. With `voice`, it has started voice with those options and that `tone` in Hz. */
export async function openTalker(t, browser, site, position, voice, joining) {
  const page = await openPeer(browser, site, { position, ...joining });
  t.after(() => page.close().catch(() => {}));
  await page.evaluate(installRig, LOUDNESS);
  if (voice) await page.evaluate((options) => rig.start(options), voice);
  return Object.assign(page, { tone: voice?.tone });
}

export const callsOf = (page) => page.evaluate(() => rig.voice.calls().map(({ id }) => id));

export const logOf = (page, type) => page.evaluate((type) => rig.log.filter((one) => one.type === type), type);

export const sentBy = (page) => page.evaluate(() => rig.sent());

/** Waits until what `listener` hears of `speaker` is what `fits`, three times in a row, and gives that. */
export async function untilHeard(listener, speaker, what = "audible", fits = ({ level }) => level > AUDIBLE) {
  let [heard, streak] = [undefined, 0];
  const probe = async () => {
    heard = await listener.evaluate((tone) => rig.hear(tone), speaker.tone);
    streak = fits(heard) ? streak + 1 : 0;
    return streak === 3;
  };
  await until(`the tone is ${what}`, probe, { timeout: 40_000 }).catch(async (error) => {
    const logs = await Promise.all([listener, speaker].map((page) => page.evaluate(() => rig.log)));
    throw new Error(`${error.message}: ${JSON.stringify({ heard, logs, problems: listener.problems })}`);
  });
  return heard;
}

export const untilSilent = (listener, speaker) => untilHeard(listener, speaker, "gone", ({ level }) => level < SILENT);

/** Waits until neither tab has a call's connection open, so that no audio can be sent, and neither hears the other. */
export async function untilCutOff(one, other) {
  for (const page of [one, other]) {
    await until("its connection is closed", () => page.evaluate(() => rig.open().length === 0));
  }
  await Promise.all([untilSilent(one, other), untilSilent(other, one)]);
}
