// The dashboard over real peers.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  launchChromium,
  openPage,
  openPeer,
  startLoader,
  startSwarm,
  until,
  untilAllSeeEachOther,
} from "./harness/index.js";

const figure = (page, name) => page.locator(`[data-figure="${name}"] dd`).first();
const untilFigure = (page, name, pattern) => figure(page, name).filter({ hasText: pattern }).waitFor();
const untilRow = (page, id, text) => page.locator(`#peers [data-peer="${id}"]`, { hasText: text }).waitFor();

/** How many of the map's pixels have the colour of a miss. */
function redPixels() {
  const map = document.getElementById("map");
  const copy = new OffscreenCanvas(map.width, map.height).getContext("2d");
  copy.drawImage(map, 0, 0);
  const { data } = copy.getImageData(0, 0, map.width, map.height);
  return data.filter((red, at) => at % 4 === 0 && red > 240 && data[at + 1] < 120 && data[at + 2] < 140).length;
}

/** With no TURN server, a tab that may only use one has no WebRTC path. */
function blockWebRtc() {
  globalThis.RTCPeerConnection = class extends RTCPeerConnection {
    constructor(configuration) {
      super({ ...configuration, iceTransportPolicy: "relay" });
    }
  };
}

test("the dashboard shows a miss that is caused on purpose, and full awareness without it", async (t) => {
  const loader = await startLoader(t, [], { config: "[worlds.main]\nsize = 60\nrelay_kbps = 0" });
  const browser = await launchChromium(t);
  const pair = [];
  for (const x of [10, 14]) pair.push(await openPeer(browser, loader, { position: { x, y: 10 } }));
  await untilAllSeeEachOther(pair, { direct: true });
  const dashboard = await openPage(browser, `${loader.url}/dashboard`);
  await untilFigure(dashboard, "Awareness", /^100%$/);
  assert.equal(await dashboard.evaluate(redPixels), 0);

  const stranded = await openPeer(browser, loader, { position: { x: 10, y: 17 } }, blockWebRtc);
  await untilFigure(dashboard, "Missed now", /^4$/);
  await untilRow(dashboard, stranded.id, "misses 2");
  await dashboard.locator(`#misses [data-peer="${pair[0].id}"]`, { hasText: `misses${stranded.id}` }).waitFor();
  await until("the map draws the misses", () => dashboard.evaluate(redPixels));
  await untilFigure(dashboard, "Awareness", /^\d\d\.\d\d%$/);
  assert.ok((await loader.summary()).awareness < 1);
  const metrics = await (await fetch(`${loader.url}/metrics`)).text();
  assert.match(metrics, /^nearmesh_missed_pair_seconds_total\{world="main"\} (?!0\.0$)/m);

  await stranded.evaluate(() => me.leave());
  await untilFigure(dashboard, "Missed now", /^0$/);
  await untilFigure(dashboard, "Peers", /^2$/);
  assert.deepEqual(dashboard.problems, []);
});

test("the table tells browsers from native peers, sorts, and shows a stopped peer as silent", async (t) => {
  const loader = await startLoader(t, ["--size", 60]);
  const swarm = await startSwarm(t, loader, [], { standing: [{ x: 10, y: 10 }] });
  const browser = await launchChromium(t);
  const tab = await openPeer(browser, loader, { position: { x: 14, y: 10 } });
  const dashboard = await openPage(browser, `${loader.url}/dashboard`);
  await untilRow(dashboard, tab.id, "awarebrowser");
  const native = await dashboard.locator("#peers tr", { hasText: "awarenative" }).getAttribute("data-peer");

  for (const first of [native, tab.id]) {
    await dashboard.getByRole("button", { name: "Kind" }).click();
    await dashboard.locator(`#peers tr:first-child[data-peer="${first}"]`).waitFor();
  }
  await dashboard.click(`#peers [data-peer="${tab.id}"]`);
  await dashboard.locator("#peer", { hasText: /Position14\.0, 10\.0, 0\.0.*Direct1 nearby/ }).waitFor();

  swarm.child.kill("SIGSTOP");
  await untilRow(dashboard, native, "silent");
  await until("the silent peer counts in no figure", async () => {
    const { silent, scored } = await loader.summary();
    return silent === 1 && scored === 1;
  });
  assert.deepEqual(dashboard.problems, []);
});

test("a peer's name and chat reach neither the dashboard nor the metrics", async (t) => {
  const hostile = '<img src=x onerror="document.title=1">';
  const loader = await startLoader(t);
  const browser = await launchChromium(t);
  const pair = [];
  for (const x of [10, 14]) {
    pair.push(await openPeer(browser, loader, { position: { x, y: 10 }, state: { name: hostile } }));
  }
  await untilAllSeeEachOther(pair);
  await pair[0].evaluate((line) => me.broadcast(line), hostile);
  const dashboard = await openPage(browser, `${loader.url}/dashboard`);
  await untilRow(dashboard, pair[0].id, "aware");
  assert.doesNotMatch(await dashboard.content(), /onerror/);
  assert.doesNotMatch(await (await fetch(`${loader.url}/metrics`)).text(), /onerror/);
});
