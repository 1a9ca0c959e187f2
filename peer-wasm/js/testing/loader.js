// The loader in memory: the real lobby, and sockets that lead to it.
/** @import { HostSocket } from "../host.d.ts" */
import { startLobby } from "#lobby";

import { demand, makeError, reasonOf } from "../errors.js";
import { later, now } from "./later.js";

const [CONNECTING, OPEN, CLOSED] = [0, 1, 3];

/** @typedef {HostSocket & { readyState: number }} Socket */

/** The lobby throws text. @template T @param {() => T} call @returns {T} */
function checked(call) {
  try {
    return call();
  } catch (reason) {
    throw makeError("bad-argument", reasonOf(reason));
  }
}

export class Loader {
  /** @type {ReturnType<typeof startLobby> | undefined} */
  #lobby;
  /** @type {Map<number, Socket>} Those that the lobby knows. */
  #sockets = new Map();
  #made = 0;

  /** @param {object} rules */
  constructor(rules) {
    this.#lobby = checked(() => startLobby(JSON.stringify(rules), crypto.getRandomValues(new Uint8Array(32))));
  }

  /** @param {string} url */
  connect(url) {
    const [number, query] = [++this.#made, new URL(url).searchParams];
    /** @type {Socket} */
    const socket = {
      readyState: CONNECTING,
      bufferedAmount: 0,
      send: (view) => {
        const bytes = view.slice();
        this.#serve(number, (lobby) => lobby.handle_frame(now(), number, bytes));
      },
      close: () => {
        socket.readyState = CLOSED;
        this.#serve(number, (lobby) => lobby.handle_closed(number));
        later(() => this.#sockets.delete(number));
      },
    };
    this.#sockets.set(number, socket);
    this.#serve(number, (lobby) => {
      if (socket.readyState !== CONNECTING) return;
      socket.readyState = OPEN;
      socket.onopen?.({});
      lobby.handle_open(now(), number, query.get("world") ?? "", BigInt(query.get("capabilities") ?? 0));
    });
    return socket;
  }

  /**
   * @param {"kick" | "ban" | "unban" | "announce"} verb
   * @param {string} argument
   */
  operate(verb, argument) {
    const lobby = this.#lobby;
    if (!lobby) throw makeError("closed", "the world has closed");
    demand(typeof argument === "string", `${verb} needs ${verb === "announce" ? "a JSON value" : "a string"}`);
    checked(() => lobby[verb](now(), argument));
    this.#deliver();
  }

  close() {
    this.#lobby?.free();
    this.#lobby = undefined;
  }

  /**
   * Hands the lobby something from a socket, unless the lobby has closed that by then.
   * @param {number} number
   * @param {(lobby: ReturnType<typeof startLobby>) => void} handle
   */
  #serve(number, handle) {
    later(() => {
      if (this.#lobby && this.#sockets.has(number)) handle(this.#lobby);
      this.#deliver();
    });
  }

  #deliver() {
    for (let output; (output = this.#lobby?.poll_output()); output.free()) {
      const [socket, data] = [this.#sockets.get(output.connection), output.frame];
      if (!data) this.#sockets.delete(output.connection);
      later(() => {
        if (socket?.readyState !== OPEN) return;
        if (data) return socket.onmessage?.({ data });
        socket.readyState = CLOSED;
        socket.onclose?.({});
      });
    }
  }
}
