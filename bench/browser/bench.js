// What the benchmarks share.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";

/** The command line's flags, each of the type of its default. */
export function flags(defaults) {
  const kind = (value) => ({ type: typeof value === "boolean" ? "boolean" : "string" });
  const options = Object.fromEntries(Object.entries(defaults).map(([name, value]) => [name, kind(value)]));
  const given = Object.entries(parseArgs({ options }).values);
  return { ...defaults, ...Object.fromEntries(given.map(([name, text]) => [name, defaults[name].constructor(text)])) };
}

/** Runs `work` with a stand-in for a test's context, and then stops what it started. */
export async function scoped(work) {
  const cleanUps = [];
  try {
    return await work({ after: (cleanUp) => cleanUps.push(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** A memory figure of a Linux process: "VmRSS" for now, or "VmHWM" for its peak. */
export function megabytes(pid, field) {
  return readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`${field}:\\s+(\\d+)`))[1] / 1024;
}

export function printResult(result) {
  const rounded = (_, value) => (typeof value === "number" ? Number(value.toPrecision(6)) : value);
  console.log(JSON.stringify(result, rounded, 2));
}

/** Each `{ type, id, cpuTime }` of the processes of the Chromium that a Playwright context belongs to. */
export async function processesOf(context) {
  const session = await context.browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  await session.detach();
  return processInfo;
}

/** The CPU time that all those processes have used so far. */
export const cpuSeconds = async (context) =>
  (await processesOf(context)).reduce((sum, { cpuTime }) => sum + cpuTime, 0);

/** The value at each share of the sorted `values`, as `{ p50, ... }`. */
export function percentiles(values, shares = [50, 95, 99]) {
  const sorted = values.toSorted((one, other) => one - other);
  return Object.fromEntries(
    shares.map((share) => [`p${share}`, sorted[Math.ceil((share / 100) * sorted.length) - 1] ?? null]),
  );
}
