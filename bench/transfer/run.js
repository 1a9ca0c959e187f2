// How stale a sender's position is at the receiver, before and during a message of 1 MiB.
// Usage: scripts/isolated node bench/transfer/run.js
import { launchChromium, sleep, startLoader } from "../../tests/browser/harness/index.js";
import { browserPuppet, MIB, nativePuppet, untilLinked } from "../../tests/library/puppet.js";
import { scoped } from "../browser/bench.js";

const QUIET_MS = 4000;

function percentiles(samples) {
  const sorted = samples.toSorted((one, other) => one - other);
  return [0.5, 0.99, 1].map((share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(0)).join(" / ");
}

async function measure(t, names) {
  const loader = await startLoader(t);
  const browser = names.includes("Chromium") && (await launchChromium(t));
  const open = (name) => (name === "native" ? nativePuppet(t, loader) : browserPuppet(name, browser, loader));
  const [from, to] = [await open(names[0]), await open(names[1])];
  await untilLinked(from, to);
  await sleep(1000);
  await to.staleness();
  await sleep(QUIET_MS);
  const before = await to.staleness();
  const began = performance.now();
  await from.send(to.id, MIB);
  const seconds = (performance.now() - began) / 1000;
  const during = await to.staleness();
  if (!(await to.received()).whole) throw new Error("the message was damaged");
  return [...names, `${seconds.toFixed(1)} s`, percentiles(before), percentiles(during)];
}

console.log("| From | To | Took | Staleness before, ms (p50 / p99 / max) | During |\n| --- | --- | --- | --- | --- |");
for (const from of ["native", "Chromium"]) {
  for (const to of ["native", "Chromium"]) {
    console.log(`| ${(await scoped((t) => measure(t, [from, to]))).join(" | ")} |`);
  }
}
