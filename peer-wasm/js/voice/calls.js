// The calls that have been agreed on: their connections, their sound and their share of the upload.
/** @import { Peer, Position } from "../nearmesh.js" */
/** @import { Chooser } from "./chooser.js" */
/** @import { Emit } from "./events.js" */
/** @import { Speakers } from "./sound.js" */
import { Connection } from "./connection.js";
import { makeError } from "./errors.js";
import { placeVoice } from "./placement.js";
import { TOPIC } from "./protocol.js";
import { Player } from "./sound.js";

/** What a call takes of the upload, with headers: always, for its reports and checks, and while audio is sent. */
const IDLE_KBPS = 5;
const AUDIO_KBPS = 53;
/** Video's rate on one call, and on all together. */
const VIDEO_KBPS = { each: 300, all: 480 };

/** @typedef {{ id: string, connection: Connection, connected: boolean, speaking: boolean, player?: Player, trouble?: Error }} OpenCall */

/** @param {OpenCall} call */
const snapshot = ({ id, connection, speaking }) => ({ id, stream: connection.stream, speaking });

export class Calls {
  /** @type {Map<string, OpenCall>} */
  #calls = new Map();
  /** @type {{ audio: MediaStreamTrack | null, video: MediaStreamTrack | null }} */
  #tracks = { audio: null, video: null };
  #me;
  #topic;
  #chooser;
  #speakers;
  #emit;

  /**
   * @param {Peer} me
   * @param {Chooser} chooser
   * @param {Speakers} speakers
   * @param {Emit} emit
   */
  constructor(me, chooser, speakers, emit) {
    this.#me = me;
    this.#topic = me.topic(TOPIC);
    this.#chooser = chooser;
    this.#speakers = speakers;
    this.#emit = emit;
  }

  list() {
    return [...this.#calls.values()].filter(({ connected }) => connected).map(snapshot);
  }

  /** Does what the chooser has decided. */
  obey() {
    for (const action of this.#chooser.takeActions()) {
      const { id } = action;
      // The chooser's and the connection's own timeouts cover a message that does not arrive.
      if (action.type === "send") this.#topic.send(id, action.message).catch(() => {});
      if (action.type === "open") this.#open(id, action.offers, action.video);
      if (action.type === "signal") this.#calls.get(id)?.connection.handleSignal(action.signal);
      if (action.type === "close") this.#close(id, action.failed);
    }
  }

  /**
   * Gives up the broken calls, and places the voices of the others.
   * @param {number} now
   * @param {Position} right The direction of the listener's right ear.
   */
  update(now, right) {
    const here = this.#me.position;
    for (const call of this.#calls.values()) {
      const { id, player } = call;
      call.trouble = call.connection.check(now);
      if (call.trouble) this.#chooser.handleBroken(now, id, !call.connected);
      const avatar = this.#me.get(id);
      if (!player || !avatar) continue;
      const placement = placeVoice(here, right, avatar.position, this.#chooser.rangeWith(id));
      player.place(placement);
      this.#setSpeaking(call, placement.gain > 0 && player.meter.isSpeaking(now));
    }
    this.obey();
  }

  /** @param {{ audio: MediaStreamTrack | null, video: MediaStreamTrack | null }} tracks */
  send(tracks) {
    this.#tracks = tracks;
    this.#shareUpload();
  }

  #shareUpload() {
    const [{ audio, video }, { size }] = [this.#tracks, this.#calls];
    const videoKbps = video ? Math.floor(Math.min(VIDEO_KBPS.each, VIDEO_KBPS.all / size)) : 0;
    for (const { connection } of this.#calls.values()) connection.send({ audio, video, videoKbps });
    if (this.#me.status !== "closed") this.#me.reserveUpload(size * (IDLE_KBPS + (audio ? AUDIO_KBPS : 0) + videoKbps));
  }

  /** @type {(id: string, offers: boolean, video: boolean) => void} */
  #open(id, offers, video) {
    const connection = new Connection(performance.now(), {
      iceServers: this.#me.iceServers,
      offers,
      video,
      onSignal: (signal) => {
        this.#chooser.handleSignal(id, signal);
        this.obey();
      },
      onConnected: () => this.#handleConnected(id),
    });
    this.#calls.set(id, { id, connection, connected: false, speaking: false });
    this.#shareUpload();
  }

  /** @param {string} id */
  #handleConnected(id) {
    const call = this.#calls.get(id);
    if (!call || call.connected) return;
    const [track] = call.connection.stream.getAudioTracks();
    call.connected = true;
    call.player = track && new Player(this.#speakers, track);
    this.#chooser.handleConnected(id);
    this.#emit("call", snapshot(call));
  }

  /** @type {(id: string, failed: boolean) => void} */
  #close(id, failed) {
    const call = this.#calls.get(id);
    if (!call) return;
    this.#calls.delete(id);
    call.connection.close();
    call.player?.close();
    this.#setSpeaking(call, false);
    this.#shareUpload();
    if (call.connected) return this.#emit("hangup", snapshot(call));
    if (!failed) return;
    const reason = call.trouble?.message ?? "the other end found no path, so the pair may need TURN";
    this.#emit("error", makeError("no-path", `the call with ${id} did not connect: ${reason}`, { id }));
  }

  /** @type {(call: OpenCall, speaking: boolean) => void} */
  #setSpeaking(call, speaking) {
    if (speaking === call.speaking) return;
    call.speaking = speaking;
    this.#emit("speaking", snapshot(call));
  }
}
