// The set-up of deploy/several/ under a swarm, while a loader is killed, each is restarted, and Redis is killed.
// A tab joins again and again, and another saves all the time. It takes about a minute longer than the outage.
//   scripts/isolated node bench/loader/failover.js [--peers 100] [--size 60] [--outage 60]
import {
  at,
  launchChromium,
  openApiPage,
  openPeer,
  sleep,
  startSwarm,
  until,
} from "../../tests/browser/harness/index.js";
import { read, storedStates, untilStatus } from "../../tests/cluster/redis.js";
import { keepSaving, savesOf } from "../../tests/cluster/saving.js";
import { startSite } from "../../tests/cluster/site.js";
import { flags, percentiles, printResult, scoped } from "../browser/bench.js";

const { peers, size, outage } = flags({ peers: 100, size: 60, outage: 60 });
const PAUSE_MS = 4000;
const LONGEST_ARRIVAL_MS = 10_000;
/** The swarm's moves, two a second, outlast all phases. */
const MOVES = 2 * (outage + 56);

/** In the page: the time from `join` until a neighbour enters. */
async function arrive({ options, patience }) {
  const began = performance.now();
  const me = await nearmesh.join(options);
  await new Promise((resolve) => {
    if (me.nearby().length > 0) resolve();
    me.on("enter", resolve);
    setTimeout(resolve, patience);
  });
  const took = performance.now() - began;
  await new Promise((resolve) => setTimeout(resolve, 500));
  await me.leave();
  return took;
}

await scoped(async (t) => {
  const edit = (text) => text.replace("size = 200", `size = ${size}`).replace("# max_stored", "max_stored");
  const { redis, loaders, proxy, certificate } = await startSite(t, edit);
  const browser = await launchChromium(t, { ignoreHTTPSErrors: true });
  const [visitor, saver] = [await openApiPage(browser, proxy), await openPeer(browser, proxy, at(1, 1))];
  const env = { ...process.env, SSL_CERT_FILE: certificate };
  const swarm = await startSwarm(t, proxy, ["--peers", peers, "--iterations", MOVES, "--json", "-"], { env });
  await keepSaving(saver);
  await untilStatus(loaders, "the swarm moves", (status) => status.scored > peers && status.messages_per_move);

  let phase = "calm";
  const arrivals = {};
  const visiting = (async () => {
    for (let visit = 0; phase; visit++) {
      const [x, y] = [0.755, 0.57].map((step) => size * (0.25 + ((visit * step) % 1) / 2));
      const options = { server: proxy.url, position: { x, y } };
      (arrivals[phase] ??= []).push(await visitor.evaluate(arrive, { options, patience: LONGEST_ARRIVAL_MS }));
    }
  })();
  await sleep(PAUSE_MS);

  phase = "kill";
  await loaders[0].process.stop("SIGKILL");
  await sleep(2 * PAUSE_MS);
  await loaders[0].start();

  phase = "restarts";
  for (const loader of loaders.toReversed()) {
    await loader.process.stop("SIGTERM");
    await loader.start();
    await sleep(PAUSE_MS);
  }

  phase = "outage";
  await redis.crash();
  await sleep(outage * 1000);
  const [savesBefore, back] = [(await savesOf(saver)).resolved, performance.now()];
  await redis.start();

  phase = "recovery";
  const isWhole = async (loader) => {
    const { loaders: count, store_error: error, scored } = await read(loader);
    return count === 3 && !error && scored > peers && (await read(loader, "/peers")).length > peers;
  };
  const secondsUntil = (what, holds) => until(what, holds).then(() => (performance.now() - back) / 1000);
  const [wholeAfterSeconds, savingAfterSeconds] = await Promise.all([
    secondsUntil("each loader lists and scores all", async () =>
      (await Promise.all(loaders.map(isWhole))).every(Boolean),
    ),
    secondsUntil("a save resolves", async () => (await savesOf(saver)).resolved > savesBefore),
  ]);
  await sleep(PAUSE_MS);
  phase = null;
  await visiting;
  if (swarm.child.exitCode !== null) throw new Error(`The swarm ended before the last phase: ${swarm.stderr}`);
  if (await swarm.exited) throw new Error(swarm.stderr);

  // What counts is what is on Redis's disk.
  await Promise.all([redis.crash(), ...loaders.map((loader) => loader.process.stop("SIGKILL"))]);
  await redis.start();
  await loaders[0].start();
  const [{ resolved, rejected, confirmed }, stored] = [await savesOf(saver), await storedStates(loaders[0])];
  const describe = ([name, times]) => [name, { visits: times.length, ...percentiles(times, [50, 100]) }];
  printResult({
    workload: { peers, size, outage },
    awareness: JSON.parse(swarm.stdout).awareness,
    arrivalMs: Object.fromEntries(Object.entries(arrivals).map(describe)),
    recovery: { wholeAfterSeconds, savingAfterSeconds },
    saves: {
      resolved,
      rejected,
      lost: Object.entries(confirmed).filter(([id, state]) => !(stored[id] >= state)).length,
    },
  });
});
