// Which route carries the updates of nearby avatars and why, and how fresh that keeps them at each distance.
/** @import { Live, Routes } from "./live.js" */
import { byId, element, formatMs } from "../page.js";
import { formatCount, formatShare } from "./format.js";
import { fillRows } from "./rows.js";

/** @type {[route: keyof Routes, name: string, reason: string][]} */
export const ROUTES = [
  ["direct", "Direct", "the two have a link"],
  ["opening", "Opening", "relayed until a link opens"],
  ["budget", "Over budget", "relayed: no link to spare"],
  ["blocked", "Blocked", "relayed: no link would open"],
  ["loader", "Via loader", "one has no WebRTC path"],
];

const segments = ROUTES.map(([route]) => byId("route-bar").appendChild(element("div", { className: route })));

/** @param {Routes} routes */
export const nearbyCount = (routes) => Object.values(routes).reduce((sum, count) => sum + count);

/** @param {Routes} routes */
export function showRoutes(routes) {
  const total = nearbyCount(routes);
  ROUTES.forEach(([route], index) => (segments[index].style.flexGrow = String(routes[route])));
  fillRows(
    byId("routes", HTMLTableSectionElement),
    ROUTES.map(([route, name, reason]) => ({
      cells: [
        [name, `key ${route}`],
        [reason, "muted"],
        [formatCount(routes[route]), "number"],
        [formatShare(total ? routes[route] / total : null, 1), "number muted"],
      ],
    })),
  );
}

/** @param {Live["rings"]} rings Equal rings of the observer's AOI, innermost first. */
export function showRings(rings) {
  const body = byId("rings", HTMLTableSectionElement);
  const edge = (/** @type {number} */ index) => (100 * index) / rings.length;
  fillRows(
    body,
    rings.map((ring, index) => ({
      cells: [
        [`${edge(index)}–${edge(index + 1)}% of AOI`],
        [formatShare(ring?.direct, 1)],
        [formatMs(ring?.staleness_ms), "number"],
        ["", "gauge"],
      ],
    })),
  );
  const staleness = rings.map((ring) => ring?.staleness_ms ?? 0);
  const scale = Math.max(100, ...staleness);
  staleness.forEach((ms, index) => body.rows[index].style.setProperty("--share", String(ms / scale)));
}
