// Which driver a swarm uses, as its sockets and a TURN server show.
import assert from "node:assert/strict";
import { test } from "node:test";

import { startLoader, startSwarm, until } from "../browser/harness/index.js";
import { deploy, udpPorts } from "./deployment.js";

const HOST = "10.9.0.1";
const NOTICE = /links use the nearmesh crate's driver/g;
const PEERS = 5;
const standing = Array.from({ length: PEERS }, (_, x) => ({ x, y: 5 }));

// Two lean peers that dial each other at once each take a second socket.
for (const [driver, fewest, most] of [
  ["lean", PEERS, 2 * PEERS],
  ["crate", PEERS * (PEERS - 1), PEERS * (PEERS - 1)],
]) {
  test(`a full mesh of ${PEERS} on the ${driver} driver holds at most ${most} UDP sockets`, async (t) => {
    const loader = await startLoader(t);
    const swarm = await startSwarm(t, loader, ["--driver", driver], { standing });
    await until("all are linked on that many", async () => {
      const [{ links }, ports] = await Promise.all([loader.summary(), udpPorts(swarm)]);
      return links?.mean === PEERS - 1 && ports.length >= fewest && ports.length <= most;
    });
    assert.doesNotMatch(swarm.stderr, NOTICE);
  });
}

test("in a world with TURN a swarm uses the crate's driver, and says so once", async (t) => {
  const site = await deploy(t, HOST);
  const coturn = await site.startCoturn();
  const loader = await startLoader(t, [], { config: await site.text("nearmesh.toml") });
  const swarm = await startSwarm(t, loader, [], { standing: standing.slice(0, 2) });
  await until("both ends have an allocation", async () => (await coturn.allocations()).length >= 2);
  assert.equal(await swarm.stop(), 0);
  assert.equal(swarm.stderr.match(NOTICE).length, 1);
  assert.match(swarm.stderr, /this world has STUN or TURN servers/);
});
