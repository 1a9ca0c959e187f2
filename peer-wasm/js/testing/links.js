// Links in memory. The peers signal as they always do, and a description names the connection that it comes from.
/** @import { HostChannel, HostConnection } from "../host.d.ts" */
import { later } from "./later.js";

/** A description waits a moment for a first candidate, so this hurries it. */
const CANDIDATE = "candidate:1 1 udp 1 in-memory.invalid 9 typ host";

/** @implements {HostChannel} */
class Channel {
  /** @type {RTCDataChannelState} */
  readyState = "connecting";
  bufferedAmount = 0;
  /** @type {HostChannel["onopen"]} */
  onopen;
  /** @type {HostChannel["onclose"]} */
  onclose;
  /** @type {HostChannel["onmessage"]} */
  onmessage;
  /** @type {Channel | undefined} */
  #other;

  /** @param {Channel} other */
  open(other) {
    this.#other = other;
    this.readyState = "open";
    later(() => this.onopen?.());
  }

  /** @param {Uint8Array} view */
  send(view) {
    const data = view.slice();
    later(() => this.#other?.onmessage?.({ data }));
  }

  /** The other end learns of it after the last message. */
  close() {
    this.readyState = "closed";
    const other = this.#other;
    if (!other) return;
    later(() => {
      other.readyState = "closed";
      other.onclose?.();
    });
  }
}

/** @implements {HostConnection} */
class Connection {
  connectionState = "new";
  /** @type {HostConnection["onicecandidate"]} */
  onicecandidate;
  /** @type {Channel[]} */
  #channels = [];
  #name;
  #unclosed;

  /**
   * @param {string} name
   * @param {Map<string, Connection>} unclosed
   */
  constructor(name, unclosed) {
    this.#name = name;
    this.#unclosed = unclosed.set(name, this);
  }

  createDataChannel() {
    const channel = new Channel();
    this.#channels.push(channel);
    return channel;
  }

  async createOffer() {
    return { sdp: `a=setup:actpass\na=ice-ufrag:${this.#name}\na=ice-pwd:none\na=fingerprint:none none\n` };
  }

  createAnswer() {
    return this.createOffer();
  }

  async setLocalDescription() {
    later(() => this.onicecandidate?.({ candidate: { candidate: CANDIDATE } }));
  }

  /** @type {HostConnection["setRemoteDescription"]} */
  async setRemoteDescription({ type, sdp }) {
    const other = this.#unclosed.get(sdp.match(/a=ice-ufrag:(\d+)/)?.[1] ?? "");
    if (!other) throw new Error("the other end has closed");
    if (type === "offer") return;
    this.#channels.forEach((channel, index) => {
      channel.open(other.#channels[index]);
      other.#channels[index].open(channel);
    });
  }

  async addIceCandidate() {}

  close() {
    this.#unclosed.delete(this.#name);
    for (const channel of this.#channels) channel.close();
  }
}

/** The connections of one world. */
export class Switchboard {
  /** @type {Map<string, Connection>} */
  #unclosed = new Map();
  #made = 0;

  createConnection() {
    return new Connection(String(++this.#made), this.#unclosed);
  }
}
