// The swarm's lean driver against every other WebRTC stack, of today and of the release.
import assert from "node:assert/strict";
import { test } from "node:test";

import { launchChromium, launchFirefox, startSwarm, until } from "../browser/harness/index.js";
import { joinInTab, joinNatively, NEW, OLD, serve } from "./peers.js";

const LONG_TEXT = "0123456789".repeat(4000);

const inTab = (launch, release) => async (t, options) =>
  joinInTab(t, await launch(t), await serve(t, release, "127.0.0.1:0"), options);
const natively = (release) => (t, options) => joinNatively(t, release.guest, options);

const GUESTS = {
  "a Chromium tab": inTab(launchChromium, NEW),
  "a Firefox tab": inTab(launchFirefox, NEW),
  "the crate's driver": natively(NEW),
  "the release's tab": inTab(launchChromium, OLD),
  "the release's native peer": natively(OLD),
};

for (const [name, joinWorld] of Object.entries(GUESTS)) {
  test(`the lean driver links to ${name}, whichever comes first`, async (t) => {
    const loader = await serve(t, NEW, "127.0.0.1:0");
    const startPeerAt = (x) => startSwarm(t, loader, [], { standing: [{ x, y: 50 }] });
    const swarms = [await startPeerAt(49)];
    const worldUrl = `${loader.url}/api/worlds/main`;
    await until("the first has joined", async () => (await (await fetch(worldUrl)).json()).peers > 0);
    const guest = await joinWorld(t, { server: loader.url, name, x: 50, y: 50 });
    const untilLinkedTo = (count) =>
      until(`it has ${count} direct links to avatars in sight`, async () => {
        const { nearby, insight } = await guest.ask("view");
        const isLinked = ({ id }) => insight.links.some(({ peer, viaLoader }) => peer === id && !viaLoader);
        const linked = nearby.filter(
          (avatar) => avatar.direct && [49, 51].includes(avatar.position.x) && isLinked(avatar),
        );
        return linked.length === count && linked;
      });
    await untilLinkedTo(1);
    swarms.push(await startPeerAt(51));

    // A send resolves once the other end has acknowledged all of it.
    for (const { id } of await untilLinkedTo(2)) await guest.ask("send", id, { long: LONG_TEXT });
    await untilLinkedTo(2);
    for (const swarm of swarms) {
      assert.equal(await swarm.stop(), 0);
      assert.doesNotMatch(swarm.stderr, /crate's driver/);
    }
    await untilLinkedTo(0);
  });
}
