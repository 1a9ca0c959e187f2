// The baseline with a game server: a Colyseus room, to which each page sends its moves, and which patches every page.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { start } from "../../tests/browser/harness/index.js";

const inArrival = (name) => fileURLToPath(new URL(`../arrival/${name}`, import.meta.url));

/** Starts the server with so many idle players in the room, and returns its URL. */
export async function startRoom(t, host, players) {
  if (!existsSync(inArrival("node_modules"))) throw new Error("Colyseus is missing: run npm ci --prefix bench/arrival");
  const [url] = await start(t, process.execPath, [inArrival("room.js"), host, players]).line(/http:\S+(?=\s)/);
  return url;
}

/** Runs in a tab of the server's. `heard` has the players whose moves have come. */
export async function joinRoom() {
  const { Colyseus, walker } = globalThis;
  const room = await new Colyseus.Client(location.origin).joinOrCreate("plaza", walker.position);
  const callbacksOf = Colyseus.getStateCallbacks(room);
  const heard = (globalThis.heard = new Set());
  callbacksOf(room.state).players.onAdd((player, id) => {
    if (id !== room.sessionId) callbacksOf(player).onChange(() => heard.add(id));
  });
  walker.onMove = (position) => room.send("move", position);
}
