import type { Avatar, Peer, Place } from "../nearmesh.js";

export interface VoiceOptions<State = any> {
  /**
   * What to send: its first audio track and its first video track. It stays yours to stop.
   * By default the browser is asked for the microphone. With `null`, this avatar only listens.
   */
  stream?: MediaStream | null;
  /** The distance in metres at which a voice has faded to nothing. By default the AOI, which also bounds it. */
  range?: number;
  /** The most calls at once, from 1 to 32. Default 8. */
  maxCalls?: number;
  /**
   * Makes walls and rooms. An avatar for which it is false has no call with this one, so neither is sent the other's
   * audio. It is asked ten times a second about each avatar in range, whose `state` may not have arrived yet.
   */
  hears?: (avatar: Avatar<State>) => boolean;
}

/** A snapshot of a call with one avatar. */
export interface Call {
  /** The avatar's id. */
  id: string;
  /** What it sends, the same object throughout the call. The audio is played for you, so mute a `<video>` of it. */
  stream: MediaStream;
  /** Whether it is heard speaking. */
  speaking: boolean;
}

/** Trouble that voice carries on through. The message gives the cause. */
export interface VoiceError extends Error {
  /**
   * - "microphone-refused": the user or the page's policy said no. Listening goes on.
   * - "microphone-missing": there is none, or another program holds it.
   * - "microphone-lost": it was unplugged, or the audio track ended. `setStream()` asks for one again.
   * - "autoplay": the page may not play sound yet. It will after a click or a key press, and "playing" follows.
   * - "no-path": a call with the avatar `id` did not connect, as when the pair needs TURN. It is tried again later.
   * - "bad-argument": `hears` threw or gave a promise, which counts as false.
   */
  code: "microphone-refused" | "microphone-missing" | "microphone-lost" | "autoplay" | "no-path" | "bad-argument";
  id?: string;
}

/** What each event's listeners are given. */
export interface VoiceEvents {
  /** A call has connected. */
  call: Call;
  /** It has ended. Every "call" gets one, at `stop()` too. */
  hangup: Call;
  /** The avatar of a call began or ceased to speak. */
  speaking: Call;
  /** `voice.stream` changed: the microphone opened or was lost, or `setStream` took effect. */
  stream: MediaStream | null;
  /** Sound plays, after an "autoplay" error. */
  playing: undefined;
  /** With no listener, it is a warning on the console. */
  error: VoiceError;
}

export interface Voice {
  /** While true, no audio is sent. Calls and video go on, and the microphone stays open. */
  muted: boolean;
  /** What this avatar sends. `null` while it only listens. */
  readonly stream: MediaStream | null;
  /** Whether this avatar is speaking, and not muted. */
  readonly speaking: boolean;
  /** All that is heard, in stereo, on its way to the speakers. Its `gain` is the volume. */
  readonly output: GainNode;
  /** The calls that are connected. */
  calls(): Call[];
  /**
   * Turns the listener to look along a direction, such as `camera.getWorldDirection(v)`. Fine to call every frame.
   * At first +x is to the right: it looks along -z where y is up, and along +y where z is.
   */
  face(direction: Place): void;
  /**
   * Replaces what is sent, as the option `stream` sets it: with no argument it asks for the microphone, and `null`
   * releases it. Resolves once that is done, or has failed with an "error" event.
   */
  setStream(stream?: MediaStream | null): Promise<void>;
  /** Returns the function that unsubscribes. Subscribe straight after `startVoice`. */
  on<Name extends keyof VoiceEvents>(name: Name, listener: (value: VoiceEvents[Name]) => void): () => void;
  /** Ends every call and releases the microphone. So do `me.leave()`, and another `startVoice` for the same peer. */
  stop(): void;
}

/**
 * Lets this avatar talk with those near it who have started voice too. It does not wait for the microphone: listening
 * begins at once. Rejects with the `code` "bad-argument", "closed", or "unsupported" outside a browser.
 */
export function startVoice<State = any>(me: Peer<State, any>, options?: VoiceOptions<State>): Promise<Voice>;
