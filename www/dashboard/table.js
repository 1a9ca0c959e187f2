// The table of peers, and the card of the chosen one. The loader sorts and pages, as there may be thousands.
/** @import { Health, Live, Row } from "./live.js" */
/** @import { Cell } from "./rows.js" */
import { byId, element, formatMs, setText } from "../page.js";
import { formatCount, formatKbps, formatShare } from "./format.js";
import { nearbyCount, ROUTES } from "./routes.js";
import { fillRows } from "./rows.js";

const STATE_TONES = { aware: "good", unscored: "muted", silent: "warn", missing: "bad" };

/**
 * A column that a silent peer leaves empty.
 * @param {(health: Health) => Cell} read
 * @returns {(row: Row) => Cell}
 */
const ofHealth = (read) => (row) => (row.health ? read(row.health) : ["–", "muted"]);

/** @param {Health} health */
const role = ({ stats }) => (stats.supernode ? "supernode" : stats.covered ? "covered" : "uncovered");

/** @type {[key: string, title: string, read: (row: Row) => Cell][]} */
const COLUMNS = [
  ["id", "Peer", ({ id }) => [id, "id"]],
  ["state", "State", ({ state, misses }) => [state === "missing" ? `misses ${misses}` : state, STATE_TONES[state]]],
  ["kind", "Kind", ({ kind }) => [kind ?? "–"]],
  ["lag", "Lag", ofHealth(({ stats }) => [formatMs(stats.lagMs)])],
  ["saturated", "Saturated", ofHealth(({ stats }) => (stats.saturated ? ["saturated", "warn"] : ["no", "muted"]))],
  ["role", "Role", ofHealth((health) => [role(health), health.stats.supernode ? "" : "muted"])],
  ["links", "Links", ofHealth(({ stats }) => [formatCount(stats.links)])],
  ["nearby", "Nearby", ofHealth(({ routes }) => [formatCount(nearbyCount(routes))])],
  ["relayed", "Relayed", ofHealth(({ routes }) => [formatCount(nearbyCount(routes) - routes.direct)])],
  ["asr", "ASR", ofHealth(({ stats }) => [formatMs(stats.asrMs || null)])],
  ["discards", "Discarded", ofHealth((health) => [formatShare(health.discard_rate)])],
  ["upload", "Upload", ofHealth(({ stats }) => [formatKbps(stats.uploadKbps)])],
];
const CARD_COLUMNS = ["state", "kind", "role", "lag", "links"];

/** Which rows the table asks for. */
export const tableQuery = { sort: "state", descending: true, page: 0, find: "" };

/** @param {() => void} onChange Called when the table wants other rows. */
export function connectTable(onChange) {
  const headings = COLUMNS.map(([sort, title]) => {
    const onclick = () =>
      change({ sort, descending: tableQuery.sort === sort ? !tableQuery.descending : sort !== "id" });
    return element("th", { scope: "col" }, element("button", { onclick }, title));
  });
  const markSorted = () => {
    const direction = tableQuery.descending ? "descending" : "ascending";
    COLUMNS.forEach(([sort], index) => (headings[index].ariaSort = sort === tableQuery.sort ? direction : null));
  };
  /** @param {Partial<typeof tableQuery>} changes */
  const change = (changes) => {
    Object.assign(tableQuery, { page: 0 }, changes);
    markSorted();
    onChange();
  };
  byId("columns").append(...headings);
  markSorted();
  const find = byId("find", HTMLInputElement);
  find.addEventListener("input", () => change({ find: find.value }));
  byId("previous").addEventListener("click", () => change({ page: Math.max(0, tableQuery.page - 1) }));
  byId("next").addEventListener("click", () => change({ page: tableQuery.page + 1 }));
}

/** @param {Live} live */
export function showTable({ table: { rows, page, page_size: pageSize, found }, selected }) {
  tableQuery.page = page;
  const [first, last] = [page * pageSize + 1, page * pageSize + rows.length].map(formatCount);
  setText(byId("page"), found ? `${first}–${last} of ${formatCount(found)}` : "none");
  byId("previous", HTMLButtonElement).disabled = page === 0;
  byId("next", HTMLButtonElement).disabled = (page + 1) * pageSize >= found;
  fillRows(
    byId("peers", HTMLTableSectionElement),
    rows.map((row) => ({
      peer: row.id,
      selected: row.id === selected?.id,
      cells: COLUMNS.map(([, , read]) => read(row)),
    })),
  );
}

/** @param {Row | null} row */
export function showPeerCard(row) {
  byId("peer").hidden = !row;
  if (!row) return;
  /** @type {[name: string, value: Cell][]} */
  const facts = COLUMNS.filter(([key]) => CARD_COLUMNS.includes(key)).map(([, title, read]) => [title, read(row)]);
  if (row.health) {
    const { position, aoi, routes } = row.health;
    const coordinates = Object.values(position).map((metres) => metres.toFixed(1));
    facts.push(["Position", [coordinates.join(", ")]], ["AOI", [`${formatCount(aoi)} m`]]);
    for (const [route, name] of ROUTES.filter(([route]) => routes[route] > 0)) {
      facts.push([name, [`${formatCount(routes[route])} nearby`]]);
    }
  }
  setText(byId("peer-id"), row.id);
  fillRows(
    byId("peer-facts", HTMLTableSectionElement),
    facts.map(([name, value]) => ({ cells: [[name, "muted"], value] })),
  );
}
