// The row of figures over the last ten seconds.
/** @import { Status } from "./live.js" */
import { byId, element, formatMs, setText } from "../page.js";
import { counted, formatCount, formatShare } from "./format.js";

/** @typedef {[value: string, note: string, tone?: string]} Reading */

/** @param {number | null} awareness */
function awarenessTone(awareness) {
  if (awareness === null) return "";
  if (awareness >= 0.999) return "good";
  return awareness >= 0.99 ? "warn" : "bad";
}

/**
 * @param {Status["asr_ms"]} quantiles
 * @returns {Reading}
 */
const duration = ({ p50, p95 }) => [formatMs(p95), `median ${formatMs(p50)}`];

/** @type {[name: string, meaning: string, read: (status: Status) => Reading][]} */
const FIGURES = [
  [
    "Awareness",
    "Of the time that an avatar was inside a peer's area of interest, the share in which the peer listed it",
    ({ awareness, scored }) => [formatShare(awareness), `${formatCount(scored)} scored`, awarenessTone(awareness)],
  ],
  [
    "Missed now",
    "Pairs in which a peer does not list an avatar that it should",
    ({ missed_pairs: missed, ghost }) => [formatCount(missed), `ghosts ${formatShare(ghost)}`, missed ? "bad" : ""],
  ],
  [
    "Peers",
    "A silent peer has stopped reporting, and counts in no figure",
    ({ peers, silent }) => [formatCount(peers), `${formatCount(silent)} silent`, silent ? "warn" : ""],
  ],
  ["Delay, p95", "From walking into an area of interest to being listed", (now) => duration(now.awareness_delay_ms)],
  ["ASR, p95", "The round trip from a position update to its acknowledgement", (now) => duration(now.asr_ms)],
  [
    "Staleness, p99",
    "How long ago an avatar left the position shown",
    ({ staleness_ms: { mean, p99 } }) => [formatMs(p99), `mean ${formatMs(mean)}`],
  ],
  [
    "Discarded",
    "Position updates that saturated peers shed, of all messages received",
    ({ discard_rate: rate, saturated }) => [
      formatShare(rate),
      `${formatCount(saturated)} saturated`,
      saturated ? "warn" : "",
    ],
  ],
  [
    "Links",
    "WebRTC links that a peer holds",
    ({ links }) => [formatCount(links.mean), `most ${formatCount(links.max)}`],
  ],
  [
    "Upload, kbit/s",
    "A peer's busiest two seconds",
    ({ upload_kbps: upload }) => [formatCount(upload.mean), `most ${formatCount(upload.max)}`],
  ],
  [
    "Messages a move",
    "All overlay messages sent, over the moves made",
    (now) => [formatCount(now.messages_per_move), counted(now.supernodes, "supernode")],
  ],
];

const tiles = FIGURES.map(([name, title, read]) => {
  const [value, note] = [element("dd"), element("dd")];
  const tile = element("div", { title }, element("dt", {}, name), value, note);
  tile.dataset.figure = name;
  byId("figures").append(tile);
  return { value, note, read };
});

/** @param {Status} status */
export function showFigures(status) {
  for (const { value, note, read } of tiles) {
    const [valueText, noteText, tone = ""] = read(status);
    setText(value, valueText);
    setText(note, noteText);
    value.className = tone;
  }
}
