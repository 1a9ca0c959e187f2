// Browser and native peers, of the release and of today, behind one interface.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

import { BINARY, openPeer, ROOT, start } from "../browser/harness/index.js";
import { example } from "../library/paths.js";

const released = (name) => resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "released/0c105f8", name);

export const OLD = { name: "the release's", binary: released("nearmesh"), guest: released("guest") };
export const NEW = { name: "today's", binary: BINARY, guest: example("guest") };

if (!existsSync(OLD.guest)) throw new Error(`${OLD.guest} is missing: run scripts/build-released`);

/** Starts the loader of `release`. A tab loads its module from there, whichever loader it then joins. */
export async function serve(t, release, listen, args = []) {
  const loader = start(t, release.binary, ["serve", "--listen", listen, ...args]);
  const [url] = await loader.line(/http:\/\/\S+(?=\s)/);
  return Object.assign(loader, { url, pageUrl: `${url}/healthz` });
}

/** Runs in a tab: the commands of guest.rs. */
async function obey([command, first, second]) {
  const view = () => ({
    nearby: me.nearby().map((avatar) => ({ ...avatar, pose: [...avatar.pose] })),
    insight: me.insight(),
    messages: events.filter(({ type }) => type === "message").map(({ value: { from, data } }) => ({ from, data })),
  });
  const commands = {
    view,
    move: () => me.move({ x: first[0], y: first[1] }, Uint8Array.from(second)),
    setState: () => me.setState(first),
    send: () => me.send(first, second),
    sendUnreliably: () => me.send(first, second, { reliable: false }),
    broadcast: async () => (await me.broadcast(first)).delivered,
    leave: () => me.leave(),
  };
  return commands[command]();
}

/** A tab with the module that the loader `origin` serves, which joins `server`. */
export async function joinInTab(t, browser, origin, { server, name, x, y }) {
  const page = await openPeer(browser, origin, { server, position: { x, y }, state: { name } });
  t.after(() => page.close());
  return { name, x, y, id: page.id, page, ask: (...command) => page.evaluate(obey, command) };
}

/** A native peer, where `program` is a build of guest.rs. */
export async function joinNatively(t, program, { server, name, x, y }) {
  const guest = start(t, program, [server, x, y, JSON.stringify({ name })], { stdio: "pipe" });
  const lines = createInterface(guest.child.stdout)[Symbol.asyncIterator]();
  async function answer() {
    const { value, done } = await lines.next();
    const { ok, error } = done ? { error: `it ended: ${guest.stderr}` } : JSON.parse(value);
    if (error) throw new Error(`${name}: ${error}`);
    return ok;
  }
  function ask(command, first = null, second = null) {
    guest.child.stdin.write(`${JSON.stringify([command, first, second])}\n`);
    return answer();
  }
  return { name, x, y, id: await answer(), ask };
}
