// One Chromium tab through many links, with its memory and descriptors along the way. Linux only.
//   scripts/isolated node bench/browser/churn.js [--links 2000]
import { readdirSync } from "node:fs";

import {
  launchChromium,
  openApiPage,
  openPeer,
  payVisits,
  sleep,
  startLoader,
} from "../../tests/browser/harness/index.js";
import { flags, megabytes, processesOf, scoped } from "./bench.js";

const { links } = flags({ links: 2000 });
const ROUNDS = 5;

await scoped(async (t) => {
  const loader = await startLoader(t);
  // The visitors have a browser of their own, so that the host's holds nothing but the host.
  const [browser, others] = await Promise.all([launchChromium(t), launchChromium(t)]);
  const options = { server: loader.url, position: { x: 5, y: 5 }, maxOpens: 1000 };
  const [host, visitors] = [await openPeer(browser, loader, options), await openApiPage(others, loader)];
  const session = await browser.newCDPSession(host);

  console.log(
    "| Links | Resident, all processes, MB | JavaScript heap, MB | Descriptors |\n| ---: | ---: | ---: | ---: |",
  );
  for (let round = 0; round < ROUNDS; round++) {
    await visitors.evaluate(payVisits, { host: host.id, visits: links / ROUNDS, options });
    await sleep(2000);
    const opened = await host.evaluate(() => ((events.length = 0), me.stats().linksOpened));
    await session.send("HeapProfiler.collectGarbage");
    const heap = (await session.send("Runtime.getHeapUsage")).usedSize / 2 ** 20;
    const pids = (await processesOf(browser)).map(({ id }) => id);
    const total = (measure) => pids.reduce((sum, pid) => sum + measure(pid), 0);
    const resident = total((pid) => megabytes(pid, "VmRSS"));
    const descriptors = total((pid) => readdirSync(`/proc/${pid}/fd`).length);
    console.log(`| ${opened} | ${resident.toFixed(0)} | ${heap.toFixed(1)} | ${descriptors} |`);
  }
});
