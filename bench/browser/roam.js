// Pages that walk at 4 m/s, ten moves a second: their awareness, and their CPU beside a mesh, a Colyseus room
// (after `npm ci --prefix bench/arrival`) and no network.
//   cargo build --release --bins --examples
//   scripts/isolated node bench/browser/roam.js [--pages 24] [--seconds 60] [--gather] [--maxLinks 32]
//     [--warmUp 0] [--systems none,mesh,oracle,colyseus,nearmesh] [--atOnce] [--trace FILE]
// The systems run in turn. With --atOnce they run side by side, so that a machine's changing speed affects all alike.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import {
  launchChromium,
  openApiPage,
  openBlankPage,
  openPage,
  sleep,
  startLoader,
} from "../../tests/browser/harness/index.js";
import { example } from "../../tests/library/paths.js";
import { cpuSeconds, flags, printResult, scoped } from "./bench.js";
import { joinInMesh, joinWithOracle } from "./mesh.js";
import { joinRoom, startRoom } from "./room.js";
import { defineWalker } from "./walk.js";

const SIZE = 70;
const SETTLE_MS = 5000;
const {
  pages: count,
  seconds,
  warmUp,
  gather,
  maxLinks,
  systems,
  atOnce,
  trace,
} = flags({
  pages: 24,
  seconds: 60,
  warmUp: 0,
  gather: false,
  maxLinks: 32,
  systems: "none,mesh,nearmesh",
  atOnce: false,
  trace: "",
});

/** Runs in a tab. It keeps the trace in `events`, as the application sees it. */
async function joinWorld({ server, maxLinks }) {
  const { walker } = globalThis;
  const note = (event, more) => events.push({ t: Date.now() / 1000, event, ...more });
  globalThis.events = [];
  note("join", { ...walker.position, z: 0, aoi: 10 });
  globalThis.me = await nearmesh.join({ server, position: walker.position, maxLinks });
  for (const event of ["enter", "exit"]) me.on(event, ({ id }) => note(event, { other: id }));
  walker.onMove = (position) => {
    note("move", { ...position, z: 0 });
    me.move(position);
  };
}

const inAll = (pages, work) => Promise.all(pages.map((page) => page.evaluate(work)));
const sum = (values) => values.reduce((total, value) => total + value);

async function score(pages) {
  const end = Date.now() / 1000;
  const all = (await inAll(pages, () => events.map((event) => ({ ...event, id: me.id })))).flat();
  const events = all.filter(({ t }) => t <= end).sort((one, other) => one.t - other.t);
  const input = events.map((event) => `${JSON.stringify({ ...event, t: event.t - events[0].t })}\n`).join("");
  if (trace) writeFileSync(trace, input);
  const lines = execFileSync(example("score"), ["0.25", "1"], { input, encoding: "utf8" }).trim().split("\n");
  const scores = lines.map((line) => JSON.parse(line));
  const stats = await inAll(pages, () => me.stats());
  return {
    scores: scores.map(({ grace, awareness, ghost }) => ({ grace, awareness, ghost })),
    mostLinks: Math.max(...stats.map(({ peakLinks }) => peakLinks)),
    linksOpened: sum(stats.map(({ linksOpened }) => linksOpened)) / 2,
    messagesPerMove: sum(stats.map(({ sent }) => sent)) / sum(stats.map(({ moves }) => moves)),
  };
}

async function openPages(t, system) {
  const [loader, browser] = await Promise.all([startLoader(t, ["--size", SIZE]), launchChromium(t)]);
  const roomUrl = system === "colyseus" && (await startRoom(t, "127.0.0.1", 0));
  const open = { nearmesh: () => openApiPage(browser, loader), colyseus: () => openPage(browser, roomUrl) }[system];
  const pages = [];
  for (let seed = 0; seed < count; seed++) {
    pages.push(await (open ?? openBlankPage)(browser));
    await pages[seed].evaluate(defineWalker, { seed, size: SIZE, gather });
  }
  return { system, loader, browser, pages };
}

async function joinPages({ system, loader, pages }) {
  if (system === "mesh") await joinInMesh(pages);
  if (system === "oracle") await joinWithOracle(pages);
  const join = { nearmesh: joinWorld, colyseus: joinRoom }[system];
  for (const page of join ? pages : []) {
    await page.evaluate(join, { server: loader.url, maxLinks });
    await sleep(300);
  }
}

async function measureWalk({ system, browser, pages }) {
  await inAll(pages, () => globalThis.walker.start());
  await sleep(warmUp * 1000);

  const [began, before] = [performance.now(), await cpuSeconds(browser)];
  await sleep(seconds * 1000);
  const cores = ((await cpuSeconds(browser)) - before) / ((performance.now() - began) / 1000);
  if (system === "mesh")
    return { cores, leastHeard: Math.min(...(await inAll(pages, () => globalThis.mesh.heardFrom()))) };
  if (system === "colyseus")
    return { cores, leastHeard: Math.min(...(await inAll(pages, () => globalThis.heard.size))) };
  return { cores, ...(system === "nearmesh" && (await score(pages))) };
}

/** The result of each of these systems, by name. Each has a browser of its own. */
async function measureAtOnce(t, names) {
  const runs = await Promise.all(names.map((system) => openPages(t, system)));
  await Promise.all(runs.map(joinPages));
  await sleep(SETTLE_MS);
  return Object.fromEntries(await Promise.all(runs.map(async (run) => [run.system, await measureWalk(run)])));
}

const results = {};
const rounds = atOnce ? [systems.split(",")] : systems.split(",").map((system) => [system]);
for (const names of rounds) Object.assign(results, await scoped((t) => measureAtOnce(t, names)));
const { none, mesh, colyseus, nearmesh: ours } = results;
if (none && mesh && ours) results.shareOfMeshCpu = (ours.cores - none.cores) / (mesh.cores - none.cores);
if (colyseus && ours) results.timesColyseusCpu = ours.cores / colyseus.cores;
printResult(results);
