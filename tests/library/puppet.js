// Browser and native peers behind one interface, for the transfer test and benchmark.
import { openPeer, start, until } from "../browser/harness/index.js";
import { example } from "./paths.js";

export const MIB = 1024 * 1024;

/** A native peer; see peer-wasm/examples/puppet.rs. */
export async function nativePuppet(t, loader) {
  const process = start(t, example("puppet"), [loader.url], { stdio: "pipe" });
  const taken = {};
  const all = (key) =>
    process.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((line) => key in line);
  const next = async (key) => {
    const index = (taken[key] = (taken[key] ?? -1) + 1);
    return until(`the native peer says "${key}"`, () => all(key)[index], { timeout: 120_000, interval: 20 });
  };
  const ask = (command, key) => (process.child.stdin.write(`${command}\n`), next(key));
  return {
    name: "native",
    id: (await next("id")).id,
    sees: async (id) => (await ask("direct", "direct")).direct.includes(id),
    async send(id, length) {
      const { sent } = await ask(`send ${id} ${length}`, "sent");
      if ("Err" in sent) throw new Error(sent.Err);
    },
    received: () => next("received"),
    staleness: async () => (await ask("staleness", "staleness")).staleness,
  };
}

/** A tab that does the same. */
export async function browserPuppet(name, browser, loader) {
  const page = await openPeer(browser, loader, { position: { x: 5, y: 5 } });
  await page.evaluate(() => {
    const period = 50;
    Object.assign(globalThis, { samples: [], arrivals: [] });
    setInterval(() => me.move({ x: 5 + Math.sin(Date.now() / 1000), y: 5 }, Float64Array.of(Date.now())), period);
    setInterval(() => {
      for (const { pose } of me.nearby().filter(({ pose }) => pose.length === 8)) {
        globalThis.samples.push(Math.max(0, Date.now() - new Float64Array(pose.buffer)[0] - period));
      }
    }, 17);
    me.on("message", ({ data }) => {
      const whole = data instanceof Uint8Array && data.every((byte, index) => byte === index % 251);
      globalThis.arrivals.push({ received: data.length, whole });
    });
  });
  return {
    name,
    id: page.id,
    sees: (id) => page.evaluate((id) => me.nearby().some((avatar) => avatar.id === id && avatar.direct), id),
    send: (id, length) =>
      page.evaluate(
        ([id, length]) =>
          me.send(
            id,
            Uint8Array.from({ length }, (_, index) => index % 251),
          ),
        [id, length],
      ),
    received: () => until(`${name} has a message`, () => page.evaluate(() => globalThis.arrivals.shift())),
    staleness: () => page.evaluate(() => globalThis.samples.splice(0)),
  };
}

export function untilLinked(one, other) {
  const linked = async () => (await one.sees(other.id)) && other.sees(one.id);
  return until(`${one.name} and ${other.name} are linked`, linked);
}
