// What the browser tests and benchmarks share. Whatever starts something takes a test's context `t`, or any object
// with its `after`, and stops it there.
export { consoleProblems, launchChromium, launchFirefox, launchHeadedChromium } from "./browsers.js";
export {
  at,
  eventsOf,
  nearbyIds,
  openApiPage,
  openBlankPage,
  openPage,
  openPeer,
  refusalOf,
  serveBlankPage,
  untilAllSeeEachOther,
  untilMoveIsSeen,
} from "./pages.js";
export { BINARY, ROOT, scratchFolder, start, startLoader, startSwarm } from "./processes.js";
export { payVisits } from "./churn.js";
export { ADMIN_TOKEN, operate } from "./operator.js";
export { spyOnWebRtc } from "./spy.js";
export { JWT_SECRET, tokenFor } from "./tokens.js";
export { sleep, until } from "./wait.js";

if (!process.env.NEARMESH_ISOLATED) {
  throw new Error("WebRTC uses every interface that it finds: run this under scripts/isolated");
}
