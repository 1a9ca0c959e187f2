// Proximity voice, on the peer's public API. This file wires the parts together. Importing it touches no browser API.
/** @import { Avatar, Peer } from "../nearmesh.js" */
/** @import { Voice, VoiceError, VoiceOptions } from "./index.js" */
import { Calls } from "./calls.js";
import { Chooser } from "./chooser.js";
import { demand } from "./errors.js";
import { createEvents } from "./events.js";
import { Microphone } from "./microphone.js";
import { checkOptions, checkStream, guardHears } from "./options.js";
import { rightOf } from "./placement.js";
import { TOPIC } from "./protocol.js";
import { Meter, Speakers } from "./sound.js";
import { startTicker } from "./ticker.js";

const TICK_MS = 100;

/** @type {WeakMap<Peer, Voice>} */
const voices = new WeakMap();

/** @type {(me: Peer, options?: VoiceOptions) => Promise<Voice>} */
export async function startVoice(me, options) {
  const { stream, range, maxCalls, hears } = checkOptions(me, options);
  voices.get(me)?.stop();

  const { on, emit } = createEvents();
  const report = (/** @type {VoiceError} */ error) => emit("error", error);
  const safelyHears = guardHears(hears, report);
  const allows = (/** @type {Avatar} */ avatar) => !me.isBlocked(avatar.id) && safelyHears(avatar);
  const chooser = new Chooser(me.id, maxCalls, Math.floor(Math.random() * 2 ** 48));
  const speakers = new Speakers(emit);
  const calls = new Calls(me, chooser, speakers, emit);
  const microphone = new Microphone(handleNewTracks, report);
  /** @type {Meter | null} */
  let ownMeter = null;
  let right = { x: 1, y: 0, z: 0 };
  let [muted, speaking, stopped] = [false, false, false];

  const sendTracks = () => calls.send({ audio: muted ? null : microphone.audio, video: microphone.video });

  function handleNewTracks() {
    ownMeter?.close();
    ownMeter = microphone.audio && new Meter(speakers.context, microphone.audio);
    if (stopped) return;
    // A page that captures may play.
    if (microphone.stream) speakers.resume();
    sendTracks();
    emit("stream", microphone.stream);
  }

  function tick() {
    if (me.status === "closed") return voice.stop();
    const now = performance.now();
    microphone.check();
    speakers.check(now);
    speaking = Boolean(ownMeter?.isSpeaking(now));
    const [audio, video] = [Boolean(microphone.audio), Boolean(microphone.video)];
    chooser.setProfile({ range: Math.min(range, me.aoi), audio, video });
    chooser.update(now, me.position, me.nearby(), allows);
    // `hears` is the application's, and may have stopped it.
    if (!stopped) calls.update(now, right);
  }

  const endings = [
    startTicker(TICK_MS, tick),
    me.on("status", (status) => status === "closed" && voice.stop()),
    me.topic(TOPIC).on("message", ({ from, data }) => {
      chooser.handleMessage(performance.now(), from, data);
      calls.obey();
    }),
  ];

  /** @type {Voice} */
  const voice = {
    get muted() {
      return muted;
    },
    set muted(value) {
      muted = Boolean(value);
      if (!stopped) sendTracks();
    },
    get stream() {
      return microphone.stream;
    },
    get speaking() {
      return speaking && !muted && !stopped;
    },
    output: speakers.output,
    calls: () => calls.list(),
    face(direction) {
      const { x, y = 0, z = 0 } = direction ?? {};
      demand([x, y, z].every(Number.isFinite), "face needs a direction, with finite numbers for x, y and z");
      right = rightOf({ x, y, z }, me.world.up) ?? right;
    },
    async setStream(stream) {
      checkStream(stream);
      if (!stopped) await microphone.set(stream);
    },
    on,
    stop() {
      if (stopped) return;
      stopped = true;
      voices.delete(me);
      for (const end of endings) end();
      chooser.hangUpAll();
      calls.obey();
      microphone.set(null);
      speakers.close();
    },
  };
  voices.set(me, voice);
  microphone.set(stream);
  return voice;
}
