import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Polls `probe` until it gives something truthy, and returns that. `what` ends the sentence "Timed out waiting until". */
export async function until(what, probe, { timeout = 60_000, interval = 100 } = {}) {
  const deadline = performance.now() + timeout;
  for (;;) {
    const found = await probe();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`Timed out waiting until ${what}`);
    await sleep(interval);
  }
}
