// `nearmesh/testing`: a world in memory, with real peers and a real lobby.
/** @import { Peer } from "../nearmesh.js" */
/** @import { Host } from "../host.d.ts" */
/** @import * as api from "./index.js" */
import { joinOn } from "#peer";

import { demand, makeError } from "../errors.js";
import { later } from "./later.js";
import { Switchboard } from "./links.js";
import { Loader } from "./loader.js";
import { admissionOf } from "./tokens.js";

const SERVER = "http://in-memory.invalid";

/** @type {typeof api.createWorld} */
export function createWorld(options = {}) {
  demand(typeof options === "object" && options !== null, "createWorld takes an object of options");
  const { jwtClaims = [], ...rules } = options;
  demand(Array.isArray(jwtClaims), "jwtClaims must be a list of names");
  const [loader, switchboard] = [new Loader(rules), new Switchboard()];
  /** @type {Host} */
  const host = {
    openSocket: (url) => loader.connect(url),
    openConnection: () => switchboard.createConnection(),
    setImmediate: later,
    socketFailure: () => "the world has closed",
  };
  /** @type {Promise<Peer>[]} */
  const joins = [];
  /** @type {Promise<void> | undefined} */
  let closed;

  /** @param {api.TestJoinOptions} options */
  async function join({ subject, claims, token, ...rest } = {}) {
    if (closed) throw makeError("closed", "the world has closed");
    const admission = admissionOf({ subject, claims, token }, jwtClaims);
    const joined = joinOn(host, { ...rest, world: rest.world ?? rules.name, server: SERVER, token: admission });
    joins.push(joined);
    return joined;
  }

  async function close() {
    await Promise.allSettled(joins.splice(0).map(async (joined) => (await joined).leave()));
    loader.close();
  }

  return {
    join,
    kick: (id) => loader.operate("kick", id),
    ban: (subject) => loader.operate("ban", subject),
    unban: (subject) => loader.operate("unban", subject),
    announce: (data) => loader.operate("announce", JSON.stringify(data)),
    close: () => (closed ??= close()),
  };
}
