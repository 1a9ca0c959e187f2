// The package's entry point in Node: the same peer, on `ws` and `node-datachannel`.
/** @import * as api from "../nearmesh.js" */
import { joinOn } from "#peer";

import { warn } from "../errors.js";

export { NearmeshError } from "#peer";

/** @type {Promise<typeof import("node-datachannel") | undefined> | undefined} */
let webRtc;

async function importWebRtc() {
  try {
    // A server's bundler must leave a native addon where it is.
    return await import(/* webpackIgnore: true */ "node-datachannel");
  } catch (/** @type {any} */ error) {
    warn(`all traffic goes through the loader, as node-datachannel did not load: ${error.message}`);
  }
}

/** @type {(options: api.JoinOptions) => Promise<api.Peer>} */
export async function join(options) {
  // Only now, so that rendering a page on a server loads neither library.
  const [{ nodeHost }, library] = await Promise.all([import("./host.js"), (webRtc ??= importWebRtc())]);
  return joinOn(nodeHost(library), options);
}
