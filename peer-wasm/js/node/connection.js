// A link on node-datachannel. Its own polyfill cannot serve: it throws on a channel's error, breaks TURN names that hold
// a colon, and leaves channels open that keep the process alive.
/** @import { DataChannel, IceServer, PeerConnection } from "node-datachannel" */
/** @import { HostChannel, HostConnection, HostIceServer } from "../host.d.ts" */
import { setTimeout } from "node:timers";

import { warn } from "../errors.js";

const UDP_SERVER = /^(stun|turn):(?:\[([\da-f:.]+)\]|([^:?/]+))(?::(\d+))?(?:\?transport=udp)?$/i;
const TCP_SERVER = /^(stun|turn)s:|\?transport=tcp$/i;
const DEFAULT_PORT = 3478;
/**
 * If both ends close at once, the library can lose the event that releases its callbacks, which then keep the process
 * alive. So the other end, which closes on a goodbye, gets this long to go first. Two scripts wait for different times.
 */
const LINGER_MS = 400;

/**
 * The library reaches STUN and TURN over UDP only.
 * @param {HostIceServer} server
 * @returns {IceServer[]}
 */
function usableServers({ urls, username, credential: password }) {
  return urls.flatMap((url) => {
    const [, scheme, address, name, port = DEFAULT_PORT] = url.match(UDP_SERVER) ?? [];
    if (!scheme && !TCP_SERVER.test(url)) warn(`an ICE server is left out, as its URL is malformed: ${url}`);
    if (!scheme) return [];
    const place = { hostname: address ?? name, port: Number(port) };
    return scheme.toLowerCase() === "stun" ? place : { ...place, username, password, relayType: "TurnUdp" };
  });
}

/** @implements {HostChannel} */
class Channel {
  /** @type {RTCDataChannelState} */
  readyState = "connecting";
  bufferedAmountLowThreshold = 0;
  /** @type {DataChannel | undefined} */
  #native;
  #options;

  /** @param {RTCDataChannelInit} options */
  constructor({ id, ordered, maxRetransmits }) {
    this.#options = { negotiated: true, id, unordered: ordered === false, maxRetransmits };
  }

  get bufferedAmount() {
    return this.#native?.bufferedAmount() ?? 0;
  }

  /** @param {PeerConnection} connection */
  start(connection) {
    const native = (this.#native = connection.createDataChannel("", this.#options));
    const handlers = /** @type {HostChannel} */ (this);
    native.setBufferedAmountLowThreshold(this.bufferedAmountLowThreshold);
    native.onBufferedAmountLow(() => handlers.onbufferedamountlow?.());
    native.onMessage((data) => handlers.onmessage?.({ data }));
    native.onOpen(() => {
      if (this.readyState === "connecting") this.readyState = "open";
      handlers.onopen?.();
    });
    native.onClosed(() => {
      this.readyState = "closed";
      handlers.onclose?.();
    });
  }

  /** @param {Uint8Array} bytes */
  send(bytes) {
    this.#native?.sendMessageBinary(bytes);
  }

  close() {
    this.#native?.close();
  }
}

/**
 * The library describes itself unasked: it offers at its first channel, and answers an offer. It is left to, as its
 * `setLocalDescription` aborts the process on an error. So channels start only once this end's role is known.
 * @implements {HostConnection}
 */
export class Connection {
  connectionState = "new";
  #native;
  /** @type {Channel[]} */
  #channels = [];
  /**
   * Own candidates wait for the other end's description. The library starts ICE before it stores that, so an end that
   * is already calling can reach DTLS first, and then fails the check of its fingerprint.
   * @type {string[] | null}
   */
  #heldCandidates = [];

  /**
   * @param {typeof import("node-datachannel")} library
   * @param {HostIceServer[]} iceServers
   */
  constructor(library, iceServers) {
    const handlers = /** @type {HostConnection} */ (this);
    this.#native = new library.PeerConnection("", { iceServers: iceServers.flatMap(usableServers) });
    this.#native.onLocalCandidate((line) => this.#announce(line));
    this.#native.onStateChange((state) => {
      // Unlike a browser's, this connection does not come back from "disconnected".
      this.connectionState = ["disconnected", "closed"].includes(state) ? "failed" : state;
      handlers.onconnectionstatechange?.();
    });
  }

  /** @type {HostConnection["createDataChannel"]} */
  createDataChannel(_label, options) {
    const channel = new Channel(options);
    this.#channels.push(channel);
    return channel;
  }

  async createOffer() {
    for (const channel of this.#channels) channel.start(this.#native);
    const description = this.#native.localDescription();
    if (!description) throw new Error("the connection has no description");
    return description;
  }

  createAnswer() {
    return this.createOffer();
  }

  async setLocalDescription() {}

  /** @type {HostConnection["setRemoteDescription"]} */
  async setRemoteDescription({ type, sdp }) {
    this.#native.setRemoteDescription(sdp, type);
    const held = this.#heldCandidates;
    this.#heldCandidates = null;
    queueMicrotask(() => held?.forEach((line) => this.#announce(line)));
  }

  /** @type {HostConnection["addIceCandidate"]} */
  async addIceCandidate({ candidate }) {
    this.#native.addRemoteCandidate(candidate, "0");
  }

  close() {
    const release = () => {
      for (const channel of this.#channels) channel.close();
      this.#native.close();
    };
    setTimeout(release, LINGER_MS * (1 + Math.random()));
  }

  /** @param {string} line */
  #announce(line) {
    if (this.#heldCandidates) return void this.#heldCandidates.push(line);
    /** @type {HostConnection} */ (this).onicecandidate?.({ candidate: { candidate: line.replace(/^a=/, "") } });
  }
}
