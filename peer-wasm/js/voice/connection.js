// The `RTCPeerConnection` of one call. It is negotiated once, and tracks come and go without a word.
/** @import { Signal } from "./protocol.js" */
import { isUsableCandidate, restrictDescription } from "./sdp.js";

const MAX_CANDIDATES = 32;
const CONNECT_MS = 10_000;
/** The browser calls a connection "disconnected" after some seconds of silence, and waits far longer to give up. */
const RECOVER_MS = 3000;
const COLLECTION_ROUNDS = 12;
const COLLECTION_BAIT = 64 * 1024 * 1024;

/** @typedef {{ audio: MediaStreamTrack | null, video: MediaStreamTrack | null, videoKbps: number }} Outgoing */

/**
 * Chromium refuses the 501st connection that is not yet garbage-collected, closed or not, and may not collect for
 * minutes. Large allocations that pile up make it.
 * @param {RTCConfiguration} configuration
 */
async function construct(configuration) {
  for (const bait = []; ; bait.push(new ArrayBuffer(COLLECTION_BAIT))) {
    try {
      return new RTCPeerConnection(configuration);
    } catch (error) {
      if (Object(error).name !== "UnknownError" || bait.length === COLLECTION_ROUNDS) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

export class Connection {
  /** The other end's tracks. */
  stream = new MediaStream();
  /** @type {RTCPeerConnection | undefined} */
  #rtc;
  /** @type {Promise<unknown>} Each step waits for the last. */
  #steps;
  #options;
  /** @type {Outgoing} */
  #outgoing = { audio: null, video: null, videoKbps: 0 };
  #candidates = { sent: 0, taken: 0 };
  #described = false;
  #closed = false;
  #deadline;
  /** @type {Error | undefined} */
  #failure;

  /**
   * @param {number} now
   * @param {object} options
   * @param {RTCIceServer[]} options.iceServers
   * @param {boolean} options.offers
   * @param {boolean} options.video
   * @param {(signal: Signal) => void} options.onSignal
   * @param {() => void} options.onConnected
   */
  constructor(now, options) {
    this.#options = options;
    this.#deadline = now + CONNECT_MS;
    this.#steps = construct({ iceServers: options.iceServers, bundlePolicy: "max-bundle" }).then(
      (rtc) => (this.#closed ? rtc.close() : this.#adopt(rtc)),
      (error) => (this.#failure = error),
    );
    if (!options.offers) return;
    this.#then((rtc) => {
      for (const kind of options.video ? ["audio", "video"] : ["audio"]) rtc.addTransceiver(kind);
      return this.#describe(rtc);
    });
  }

  /**
   * Why it is to be given up, if it is.
   * @param {number} now
   */
  check(now) {
    const state = this.#rtc?.connectionState;
    if (state === "connected") this.#deadline = now + RECOVER_MS;
    if (state === "failed" || now > this.#deadline)
      this.#failure ??= new Error("no path was found, so the pair may need TURN");
    return this.#failure;
  }

  /** @param {Signal} signal */
  handleSignal(signal) {
    const { offers, video } = this.#options;
    if ("candidate" in signal) {
      const { candidate } = signal;
      if (!isUsableCandidate(candidate) || ++this.#candidates.taken > MAX_CANDIDATES) return;
      // One that is refused leaves the others to try.
      this.#then((rtc) => rtc.addIceCandidate({ candidate, sdpMLineIndex: 0 }).catch(() => {}));
    } else if (!this.#described) {
      this.#described = true;
      this.#then(async (rtc) => {
        const sdp = restrictDescription(signal.description, video);
        await rtc.setRemoteDescription({ type: offers ? "answer" : "offer", sdp });
        if (!offers) await this.#describe(rtc);
        await this.#limitVideo(rtc);
      });
    }
  }

  /** @param {Outgoing} outgoing */
  send(outgoing) {
    this.#outgoing = outgoing;
    this.#then((rtc) => this.#attachTracks(rtc).then(() => this.#limitVideo(rtc)));
  }

  close() {
    this.#closed = true;
    if (this.#rtc) this.#rtc.onicecandidate = this.#rtc.ontrack = this.#rtc.onconnectionstatechange = null;
    this.#rtc?.close();
    this.#rtc = undefined;
  }

  /** @param {(rtc: RTCPeerConnection) => Promise<unknown>} step */
  #then(step) {
    this.#steps = this.#steps.then(() => this.#rtc && step(this.#rtc)).catch((error) => (this.#failure ??= error));
  }

  /** @param {RTCPeerConnection} rtc */
  #adopt(rtc) {
    this.#rtc = rtc;
    rtc.onicecandidate = (event) => {
      const candidate = event.candidate?.candidate ?? "";
      if (!isUsableCandidate(candidate) || ++this.#candidates.sent > MAX_CANDIDATES) return;
      // As a step, so that it follows the description.
      this.#then(async () => this.#options.onSignal({ candidate }));
    };
    rtc.ontrack = ({ track }) => this.stream.addTrack(track);
    rtc.onconnectionstatechange = () => rtc.connectionState === "connected" && this.#options.onConnected();
  }

  /** @param {RTCPeerConnection} rtc */
  async #describe(rtc) {
    const [audio, video] = rtc.getTransceivers();
    const codecs = RTCRtpReceiver.getCapabilities("audio")?.codecs ?? [];
    audio.setCodecPreferences?.(codecs.filter(({ mimeType }) => /opus$/i.test(mimeType)));
    audio.direction = "sendrecv";
    // So that the other end's stream has a video track only if there is something in it.
    if (video) video.direction = this.#outgoing.video ? "sendrecv" : "recvonly";
    await this.#attachTracks(rtc);
    await rtc.setLocalDescription();
    if (!this.#closed && rtc.localDescription) this.#options.onSignal({ description: rtc.localDescription.sdp });
  }

  /** @param {RTCPeerConnection} rtc */
  async #attachTracks(rtc) {
    for (const { sender, receiver } of rtc.getTransceivers()) {
      const track = receiver.track.kind === "audio" ? this.#outgoing.audio : this.#outgoing.video;
      if (sender.track !== track) await sender.replaceTrack(track);
    }
  }

  /** @param {RTCPeerConnection} rtc */
  async #limitVideo(rtc) {
    const sender = rtc.getTransceivers()[1]?.sender;
    if (!sender?.track || !rtc.currentRemoteDescription) return;
    const parameters = sender.getParameters();
    for (const encoding of parameters.encodings) encoding.maxBitrate = 1000 * this.#outgoing.videoKbps;
    await sender.setParameters(parameters);
  }
}
