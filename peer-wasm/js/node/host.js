// Node as the host of one peer.
/** @import { Host } from "../host.d.ts" */
import { setImmediate, setTimeout } from "node:timers";

import { WebSocket } from "ws";

import { Connection } from "./connection.js";

/** Far more than a loader's largest frame. */
const MAX_FRAME = 2 ** 20;
/** `ws` would keep the process alive for 30 s while a silent loader does not answer a close. */
const CLOSE_MS = 1000;

class LoaderSocket extends WebSocket {
  /** @param {Uint8Array} bytes */
  send(bytes) {
    super.send(bytes.slice());
  }

  /** @param {[code?: number, reason?: string | Buffer]} why */
  close(...why) {
    super.close(...why);
    setTimeout(() => this.terminate(), CLOSE_MS).unref();
  }
}

/**
 * @param {typeof import("node-datachannel") | undefined} library
 * @returns {Host}
 */
export function nodeHost(library) {
  let failure = "it did not answer";
  return {
    openSocket(url) {
      const socket = new LoaderSocket(url, { maxPayload: MAX_FRAME, perMessageDeflate: false });
      // Also after the driver has let go, as an error that nothing listens for ends the process.
      return socket.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
        if (socket.onerror) failure = error.message || String(error.code);
      });
    },
    openConnection({ iceServers }) {
      if (!library) throw new Error("node-datachannel is not installed");
      return new Connection(library, iceServers);
    },
    setImmediate,
    socketFailure: () => failure,
  };
}
