// Follows one world of the loader, frame by frame.
/** @import { Live, Status } from "./live.js" */
import { byId, element, setText } from "../page.js";
import { ask, askForToken, Unauthorized } from "./api.js";
import { showPeerCard } from "./card.js";
import { showHistory } from "./charts.js";
import { showFigures } from "./figures.js";
import { counted, formatCount } from "./format.js";
import { WorldView } from "./map.js";
import { resetMisses, showMisses } from "./misses.js";
import { StoredObjects } from "./objects.js";
import { showOperator } from "./operator.js";
import { showRings, showRoutes } from "./routes.js";
import { onRowChosen } from "./rows.js";
import { connectTable, resetTable, showTable, tableQuery } from "./table.js";

const RETRY_MS = 1000;
const WORLDS_EVERY_MS = 5000;
/** Frames come every second. After this long without one, what is on show is no longer called live. */
const OVERDUE_MS = 4000;

const board = byId("board");
const chooser = byId("worlds", HTMLSelectElement);
const view = new WorldView(refresh, select);
const objects = new StoredObjects((places) => view.showObjects(places));

let world = new URLSearchParams(location.search).get("world");
/** @type {Status[]} */
let worlds = [];
let worldsDue = 0;
/** The newest frame shown, or 0. */
let frame = 0;
/** @type {string | null} */
let selected = null;
/** Aborted when the page wants something else than it has asked for. */
let request = new AbortController();
let overdueTimer = 0;

function refresh() {
  request.abort();
}

/** @param {string | null} peer */
function select(peer) {
  selected = peer;
  refresh();
}

/**
 * @param {string} status
 * @param {string} tone
 */
function announce(status, tone, notice = "") {
  setText(byId("status"), status);
  byId("status").className = `badge ${tone}`;
  setText(byId("notice"), notice);
  byId("notice").hidden = !notice;
}

/** Says so if no new frame comes in time. */
function expectFrame() {
  clearTimeout(overdueTimer);
  overdueTimer = setTimeout(() => {
    board.classList.add("stale");
    announce("waiting", "warn", "The loader is slow to answer. Peers carry on without it.");
  }, OVERDUE_MS);
}

/** Takes down all that belongs to the world on show. */
function clearBoard() {
  board.hidden = byId("outcome").hidden = true;
  frame = 0;
  document.title = "nearmesh dashboard";
  setText(byId("rules"), "");
  resetTable();
  resetMisses();
}

/** @param {string} name */
function linkToDemo(name) {
  byId("demo", HTMLAnchorElement).search = new URLSearchParams({ world: name }).toString();
}

function showWorlds() {
  chooser.length = Math.min(chooser.length, worlds.length);
  worlds.forEach(({ name, peers }, index) => {
    const option = chooser.options[index] ?? chooser.appendChild(element("option"));
    option.value = name;
    setText(option, `${name} (${counted(peers, "peer")})`);
  });
  chooser.value = world ?? "";
  chooser.hidden = worlds.length === 1 && worlds[0].name === world;
}

/** @param {Live} live */
function showNewFrame(live) {
  const { name, size, aoi, method, monitor } = live.world;
  document.title = `${name} · nearmesh dashboard`;
  const rules = [method, `${formatCount(size)} m square`, `AOI ${formatCount(aoi)} m`];
  setText(byId("rules"), (chooser.hidden ? [name, ...rules] : rules).join(" · "));
  linkToDemo(name);
  if (!monitor) {
    announce(
      "monitoring off",
      "muted",
      "Monitoring is off in this world. The loader counts its peers and learns no more.",
    );
  } else if (live.status.peers === 0) {
    announce("live", "good", "Nobody is in this world yet. Walk in it, or fill it with nearmesh swarm.");
  } else {
    announce("live", "good");
  }
  board.hidden = false;
  board.className = monitor ? "" : "unmonitored";
  expectFrame();
}

/**
 * @param {string} path The world's.
 * @param {Live} live
 */
function show(path, live) {
  // A monitor that is stuck answers with its last frame again.
  if (frame === 0 || live.frame !== frame) showNewFrame(live);
  showFigures(live.status);
  showHistory(live.history, frame === 0 || live.frame < frame);
  view.show(live);
  showPeerCard(live.selected);
  showRoutes(live.status.routes);
  showRings(live.rings);
  showMisses(live);
  showTable(live);
  objects.show(path, live.status);
  showOperator(path, live);
  frame = live.frame;
}

/**
 * Shows the next frame, or with `wait` false the present one. False if there is no such world.
 * @param {boolean} wait
 * @param {AbortSignal} signal
 */
async function update(wait, signal) {
  if (performance.now() >= worldsDue) {
    worlds = await ask("api/worlds", signal);
    worldsDue = performance.now() + WORLDS_EVERY_MS;
    world ??= (worlds.find(({ name }) => name === "main") ?? worlds[0]).name;
    showWorlds();
  }
  const name = worlds.find(({ name }) => name === world)?.name;
  if (name === undefined) return false;
  const query = Object.entries({ after: frame, wait, ...view.query, ...tableQuery(), ...(selected && { selected }) });
  const search = new URLSearchParams(query.map(([key, value]) => [key, String(value)]));
  const path = `api/worlds/${encodeURIComponent(name)}`;
  show(path, await ask(`${path}/live?${search}`, signal));
  return true;
}

async function follow() {
  const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  for (;;) {
    const wait = !request.signal.aborted;
    request = new AbortController();
    try {
      if (await update(wait, request.signal)) continue;
      clearTimeout(overdueTimer);
      clearBoard();
      announce("no such world", "warn", `This loader has no world named “${world}”. Choose one above.`);
      await pause();
    } catch (error) {
      if (request.signal.aborted) continue;
      clearTimeout(overdueTimer);
      [frame, worldsDue] = [0, 0];
      if (error instanceof Unauthorized) {
        clearBoard();
        chooser.hidden = true;
        announce("locked", "warn");
        await askForToken();
      } else {
        board.classList.add("stale");
        const cause = error instanceof Error ? error.message : error;
        announce("offline", "bad", `The loader does not answer (${cause}). Peers carry on without it. Trying again…`);
        await pause();
      }
    }
  }
}

chooser.addEventListener("change", () => {
  world = chooser.value;
  clearBoard();
  linkToDemo(world);
  announce("connecting", "muted");
  expectFrame();
  history.replaceState(null, "", `?${new URLSearchParams({ world })}`);
  showWorlds();
  select(null);
});
for (const id of ["peers", "misses"]) {
  onRowChosen(byId(id, HTMLTableSectionElement), (peer) => {
    select(peer);
    view.reveal(peer);
  });
}
byId("peer-close").addEventListener("click", () => select(null));
connectTable(refresh);
follow();
