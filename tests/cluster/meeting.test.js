// Tabs that are each on another loader.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  ADMIN_TOKEN,
  at,
  eventsOf,
  JWT_SECRET,
  launchChromium,
  openApiPage,
  openPage,
  openPeer,
  refusalOf,
  tokenFor,
  until,
  untilAllSeeEachOther,
  untilMoveIsSeen,
} from "../browser/harness/index.js";
import { call, read, startCluster, startOn, untilStatus } from "./redis.js";

const WORLD = `jwt_secret = "${JWT_SECRET}"\ndirectory = true`;

/** In a tab: no connection ever finds a path. */
function blockWebRtc() {
  const Real = RTCPeerConnection;
  globalThis.RTCPeerConnection = class extends Real {
    constructor() {
      super({ iceTransportPolicy: "relay" });
    }
  };
}

test("tabs on three loaders", async (t) => {
  const { redis, loaders } = await startCluster(t, 3, WORLD);
  const browser = await launchChromium(t);
  const enter = (index, name, x, prepare) =>
    openPeer(browser, loaders[index], { ...at(x), token: tokenFor(name) }, prepare);
  const [ada, bob] = await Promise.all([enter(0, "ada", 20), enter(1, "bob", 22)]);
  const [far, cut] = [await enter(1, "far", 150), await enter(2, "cut", 24, blockWebRtc)];

  await t.test("link to each other, and one with no path is relayed", async () => {
    await untilAllSeeEachOther([ada, bob], { direct: true });
    await untilAllSeeEachOther([ada, bob, cut]);
    await cut.evaluate((id) => me.send(id, "through two loaders"), ada.id);
    assert.equal((await eventsOf(ada, "message")).at(-1).value.subject, "cut");
  });

  await t.test("list, find and write to those far away", async () => {
    const online = await ada.evaluate(() => me.online());
    assert.deepEqual(online.map(({ subject }) => subject).sort(), ["ada", "bob", "cut", "far"]);
    const [found] = await ada.evaluate(() => me.find("far"));
    assert.deepEqual([found.id, found.position.x], [far.id, 150]);
    await ada.evaluate((id) => me.send(id, "from afar", { far: true }), far.id);
    assert.equal((await eventsOf(far, "message")).at(-1).value.data, "from afar");
  });

  await t.test("are all in each loader's lists, figures and dashboard", async (t) => {
    const ids = [ada, bob, far, cut].map(({ id }) => id).sort();
    await untilStatus(
      loaders,
      "each scores all",
      ({ peers, scored, awareness }) => peers === 4 && scored === 4 && awareness === 1,
    );
    for (const loader of loaders) {
      assert.deepEqual(
        (await read(loader, "/peers")).map(({ id }) => id),
        ids,
      );
      await until("the map has all", async () => (await read(loader, "/live")).map.avatars.length === 4);
    }
    const page = await openPage(browser, `${loaders[2].url}/dashboard#token=${ADMIN_TOKEN}`);
    t.after(() => page.close());
    await page.waitForFunction(() => document.querySelectorAll("#peers tr[data-peer]").length === 4);
  });

  await t.test("get each announcement once and in order, whichever loader is told", async () => {
    for (const tab of [ada, far])
      await tab.evaluate(() => void me.on("announcement", (data) => (globalThis.heard ??= []).push(data)));
    for (const [number, loader] of loaders.entries()) {
      assert.equal((await call(loader, "POST", "/announcements", `${number}`)).text, '{"peers":4}');
    }
    for (const tab of [ada, far]) await tab.waitForFunction(() => String(globalThis.heard) === "0,1,2");
  });

  await t.test("go on while Redis is down or hangs, and are one again afterwards", async () => {
    const signal = (name) => () => redis.process.child.kill(name);
    for (const [x, fail, mend] of [
      [21, redis.crash, redis.start],
      [23, signal("SIGSTOP"), signal("SIGCONT")],
    ]) {
      await fail();
      await untilStatus(loaders, "each is on its own", (status) => status.loaders === 1 && status.store_error);
      await untilMoveIsSeen(ada, { x, y: 20 }, bob);
      assert.equal((await call(loaders[0], "PUT", "/bans/bob")).status, 503);
      const newcomer = await enter(0, "new", 19);
      await untilAllSeeEachOther([ada, bob, newcomer]);
      await newcomer.evaluate(() => me.leave());
      await newcomer.close();
      await mend();
      await untilStatus(
        loaders,
        "all is whole",
        (status) => status.loaders === 3 && !status.store_error && status.peers === 4,
      );
      await untilMoveIsSeen(cut, { x, y: 21 }, ada);
    }
    assert.ok((await eventsOf(ada, "exit")).every(({ value }) => value.id !== bob.id));
  });

  await t.test("are kicked and banned through any loader, and stay out of one that starts later", async () => {
    const refusal = (tab) => until("it is told", async () => (await eventsOf(tab, "error")).at(0)?.value.message);
    assert.equal((await call(loaders[0], "DELETE", `/peers/${far.id}`)).status, 200);
    assert.equal((await call(loaders[2], "PUT", "/bans/bob")).status, 200);
    assert.equal((await read(loaders[0], "/bans"))[0].subject, "bob");
    assert.match(await refusal(far), /kicked/);
    assert.match(await refusal(bob), /banned/);

    const later = await startOn(t, redis.url, WORLD);
    const page = await openApiPage(browser, later);
    const joining = `nearmesh.join(${JSON.stringify({ server: later.url, token: tokenFor("bob") })})`;
    assert.match(await refusalOf(page, joining), /^refused, banned/);
    assert.equal((await call(loaders[1], "DELETE", "/bans/bob")).status, 200);
    assert.deepEqual(await read(later, "/bans"), []);
    assert.equal(await refusalOf(page, joining), "accepted");
  });
});
