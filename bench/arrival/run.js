// The time from `join()` to the first `enter` in Chromium, beside the same in a Colyseus room. The page, the server
// and each neighbour are hosts of their own, all `--delay` ms apart. Needs Debian's vde-switch and vde-wirefilter.
//   npm ci --prefix bench/arrival
//   scripts/isolated node bench/arrival/run.js [--joins 20] [--neighbours 6] [--delay 40]
import {
  BINARY,
  launchChromium,
  nearbyIds,
  openApiPage,
  openPage,
  openPeer,
  sleep,
  startLoader,
  startSwarm,
  until,
} from "../../tests/browser/harness/index.js";
import { flags, percentiles, printResult, scoped } from "../browser/bench.js";
import { buildNetwork, SERVER } from "../browser/network.js";
import { startRoom } from "../browser/room.js";

const { joins, neighbours, delay } = flags({ joins: 20, neighbours: 6, delay: 40 });
const CENTRE = 50;
const SETTLE_MS = 10_000;
/** Lets a new page's process finish starting, and the neighbours forget the visitor before. */
const PAUSE_MS = 1500;
const GIVE_UP_MS = 30_000;

/** Runs in a tab. */
async function arriveInWorld(position) {
  const start = performance.now();
  const peer = await nearmesh.join({ server: location.origin, position, state: { name: "Ada" } });
  await new Promise((resolve) => peer.on("enter", resolve));
  const elapsed = performance.now() - start;
  await peer.leave();
  return elapsed;
}

/** Runs in a tab. */
async function arriveInRoom(position) {
  const { Client, getStateCallbacks } = globalThis.Colyseus;
  const start = performance.now();
  const room = await new Client(location.origin).joinOrCreate("plaza", position);
  const { players } = getStateCallbacks(room)(room.state);
  await new Promise((resolve) => players.onAdd((_, id) => id !== room.sessionId && resolve()));
  const elapsed = performance.now() - start;
  await room.leave();
  return elapsed;
}

/** Runs in a tab: one request on a connection that is open. */
async function roundTrip() {
  await (await fetch(location.href, { cache: "no-store" })).text();
  const start = performance.now();
  await (await fetch(location.href, { cache: "no-store" })).text();
  return performance.now() - start;
}

/** Runs `work` in a new page, and closes that. */
async function inPage(opening, work) {
  const page = await opening;
  await sleep(PAUSE_MS);
  const givenUp = sleep(GIVE_UP_MS, Infinity, { ref: false });
  const elapsed = await Promise.race([page.evaluate(work, { x: CENTRE, y: CENTRE }), givenUp]);
  await page.close();
  if (elapsed === Infinity) throw new Error(`${work.name} did not end within ${GIVE_UP_MS} ms`);
  return elapsed;
}

await scoped(async (t) => {
  const network = await buildNetwork(t, { delayMs: delay });
  const loader = await startLoader(t, [], { listen: `${SERVER}:0` });
  loader.pageUrl = `${loader.url}/healthz`;
  for (let number = 0; number < neighbours; number++) {
    const standing = [{ x: CENTRE + 4 * Math.cos(number), y: CENTRE + 4 * Math.sin(number) }];
    await startSwarm(t, loader, [], { standing, program: await (await network.addHost()).wrap(BINARY) });
  }
  const roomUrl = await startRoom(t, SERVER, neighbours);
  const browser = await launchChromium(t, { wrap: (await network.addHome()).wrap });
  const scout = await openPeer(browser, loader, { position: { x: CENTRE, y: CENTRE } });
  await until("the neighbours are there", async () => (await nearbyIds(scout)).length === neighbours);
  await scout.evaluate(() => me.leave());
  await scout.close();
  await sleep(SETTLE_MS);

  const times = { nearmesh: [], colyseus: [], roundTrip: [] };
  for (let count = 0; count < joins; count++) {
    times.nearmesh.push(await inPage(openApiPage(browser, loader), arriveInWorld));
    times.colyseus.push(await inPage(openPage(browser, roomUrl), arriveInRoom));
    times.roundTrip.push(await inPage(openPage(browser, loader.pageUrl), roundTrip));
  }
  const [nearmeshMs, colyseusMs, roundTripMs] = Object.values(times).map((all) => percentiles(all, [50, 95]));
  printResult({ roundTripMs, nearmeshMs, colyseusMs, ratioOfMedians: nearmeshMs.p50 / colyseusMs.p50 });
});
