// The Web Audio graph: each voice is metered, faded and panned into one output.
/** @import { Emit } from "./events.js" */
import { makeError } from "./errors.js";

/** The time constant with which gain and pan follow, in seconds. A step would click. */
const GLIDE = 0.05;
/** Speech is louder than this RMS level, about -40 dBFS, and lasts through pauses of this length. */
const SPEECH_LEVEL = 0.01;
const SPEECH_PAUSE_MS = 500;
/** A context that may play runs well within this time. */
const START_MS = 1500;
const GESTURES = ["click", "keydown", "touchend"];

/** Tells whether a track carries speech. */
export class Meter {
  #analyser;
  /** 85 ms at 48 kHz, which is nearly all that has passed since the last reading. */
  #samples = new Float32Array(4096);
  #spokeAt = -Infinity;

  /**
   * @param {AudioContext} context
   * @param {MediaStreamTrack} track
   */
  constructor(context, track) {
    this.source = context.createMediaStreamSource(new MediaStream([track]));
    this.#analyser = new AnalyserNode(context, { fftSize: this.#samples.length });
    this.source.connect(this.#analyser);
  }

  /** @param {number} now */
  isSpeaking(now) {
    this.#analyser.getFloatTimeDomainData(this.#samples);
    let energy = 0;
    for (let index = 0; index < this.#samples.length; index += 4) energy += this.#samples[index] ** 2;
    const isLoud = energy / (this.#samples.length / 4) > SPEECH_LEVEL ** 2;
    if (isLoud && this.source.context.state === "running") this.#spokeAt = now;
    return now - this.#spokeAt < SPEECH_PAUSE_MS;
  }

  close() {
    this.source.disconnect();
  }
}

/** Plays one avatar's voice. It is silent until it is placed. */
export class Player {
  #element = new Audio();
  #fader;
  #panner;
  #placed = { gain: 0, pan: 0 };

  /**
   * @param {Speakers} speakers
   * @param {MediaStreamTrack} track
   */
  constructor({ context, output }, track) {
    // Chromium decodes a remote track only while a media element plays it too.
    Object.assign(this.#element, { muted: true, srcObject: new MediaStream([track]) });
    this.meter = new Meter(context, track);
    this.#fader = new GainNode(context, { gain: 0, channelCount: 1, channelCountMode: "explicit" });
    this.#panner = new StereoPannerNode(context);
    this.meter.source.connect(this.#fader).connect(this.#panner).connect(output);
  }

  /** @param {{ gain: number, pan: number }} placement */
  place({ gain, pan }) {
    const { currentTime, state } = this.#fader.context;
    // The clock of a context that does not run stands still, and changes would pile up at one instant.
    if (state !== "running") return;
    if (this.#element.paused) this.#element.play().catch(() => {});
    if (gain !== this.#placed.gain) this.#fader.gain.setTargetAtTime(gain, currentTime, GLIDE);
    if (pan !== this.#placed.pan) this.#panner.pan.setTargetAtTime(pan, currentTime, GLIDE);
    this.#placed = { gain, pan };
  }

  close() {
    this.meter.close();
    this.#panner.disconnect();
    this.#element.srcObject = null;
  }
}

/** The audio context, which it starts as soon as the browser lets the page play. */
export class Speakers {
  context = new AudioContext();
  output = new GainNode(this.context);
  #emit;
  /** @type {number | undefined} */
  #silentSince;
  #reported = false;

  /** @param {Emit} emit */
  constructor(emit) {
    this.#emit = emit;
    this.output.connect(this.context.destination);
    for (const type of GESTURES) addEventListener(type, this.resume, true);
  }

  resume = () => {
    if (this.context.state !== "running") this.context.resume().catch(() => {});
  };

  /** @param {number} now */
  check(now) {
    this.#silentSince = this.context.state === "running" ? undefined : (this.#silentSince ?? now);
    const isBlocked = now - (this.#silentSince ?? now) >= START_MS;
    if (isBlocked === this.#reported) return;
    this.#reported = isBlocked;
    const message = "sound cannot play until the user clicks or presses a key, or there is no audio output";
    if (isBlocked) this.#emit("error", makeError("autoplay", message));
    else this.#emit("playing", undefined);
  }

  close() {
    for (const type of GESTURES) removeEventListener(type, this.resume, true);
    this.context.close().catch(() => {});
  }
}
