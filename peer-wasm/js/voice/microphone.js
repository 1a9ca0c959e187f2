/** @import { VoiceError } from "./index.js" */
import { makeError } from "./errors.js";

const CONSTRAINTS = {
  audio: { channelCount: 1, echoCancellation: true, noiseSuppression: true, autoGainControl: true },
};

/** @param {MediaStream | null} stream */
const stopTracks = (stream) => stream?.getTracks().forEach((track) => track.stop());

/** @param {MediaStreamTrack[]} tracks */
const firstLive = (tracks = []) => tracks.find(({ readyState }) => readyState === "live") ?? null;

/** @param {any} cause */
function explain(cause) {
  return /^(NotAllowed|Security)Error$/.test(cause?.name)
    ? makeError("microphone-refused", `the microphone was refused: ${cause.message}`, { cause })
    : makeError("microphone-missing", `no microphone could be opened: ${cause?.message}`, { cause });
}

/** @param {() => boolean} isWanted */
async function askBrowser(isWanted) {
  // So that the application has subscribed by the time of a refusal, and a start that is undone at once asks nothing.
  await new Promise((resolve) => setTimeout(resolve));
  if (!isWanted()) return null;
  if (navigator.mediaDevices) return navigator.mediaDevices.getUserMedia(CONSTRAINTS);
  throw new DOMException("only a page on https: or localhost may ask for it", "SecurityError");
}

/** What this avatar sends: the browser's microphone, which it opens and releases, or the application's stream. */
export class Microphone {
  /** @type {MediaStream | null} */
  stream = null;
  /** @type {MediaStreamTrack | null} */
  audio = null;
  /** @type {MediaStreamTrack | null} */
  video = null;
  #isOurs = false;
  #requests = 0;
  #onChange;
  #onError;

  /**
   * @param {() => void} onChange
   * @param {(error: VoiceError) => void} onError
   */
  constructor(onChange, onError) {
    this.#onChange = onChange;
    this.#onError = onError;
  }

  /** @param {MediaStream | null} [stream] */
  async set(stream) {
    const request = ++this.#requests;
    if (stream !== undefined) return this.#use(stream, this.#isOurs && stream === this.stream);
    const isWanted = () => request === this.#requests;
    const { opened, error } = await askBrowser(isWanted).then(
      (opened) => ({ opened, error: undefined }),
      (cause) => ({ opened: null, error: explain(cause) }),
    );
    // The user may answer the browser's question long after it has ceased to matter.
    if (!isWanted()) return stopTracks(opened);
    if (error) this.#onError(error);
    else this.#use(opened, true);
  }

  /** Notices tracks that have ended or been swapped. No event tells of what a script does to them. */
  check() {
    const { stream } = this;
    const [audio, video] = [firstLive(stream?.getAudioTracks()), firstLive(stream?.getVideoTracks())];
    if (audio === this.audio && video === this.video) return;
    if (!audio && this.audio?.readyState === "ended") {
      this.#onError(makeError("microphone-lost", "the microphone was unplugged, or its track was stopped"));
    }
    this.#use(audio || video || !this.#isOurs ? stream : null, this.#isOurs);
  }

  /** @type {(stream: MediaStream | null, isOurs: boolean) => void} */
  #use(stream, isOurs) {
    if (this.#isOurs && stream !== this.stream) stopTracks(this.stream);
    this.stream = stream;
    this.#isOurs = isOurs;
    this.audio = firstLive(stream?.getAudioTracks());
    this.video = firstLive(stream?.getVideoTracks());
    this.#onChange();
  }
}
