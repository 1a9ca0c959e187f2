// Stored objects on a Redis that several loaders write.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { at, launchChromium, openPeer, refusalOf, scratchFolder, until } from "../browser/harness/index.js";
import { call, read, startCluster, startOn, storedStates, untilStatus } from "./redis.js";
import { keepSaving, savesOf } from "./saving.js";

const line = (id, state = 0) => `${JSON.stringify({ id, position: { x: 1, y: 2, z: 0 }, state })}\n`;
const create = (id) => `me.objects.create({ id: "${id}", position: me.position, persistent: true })`;

test("the limits hold for all loaders together, and a contested id has one creator", async (t) => {
  const { loaders } = await startCluster(t, 3, "max_stored_objects = 40\nmax_objects_each = 20");
  const browser = await launchChromium(t);
  const tabs = await Promise.all(loaders.map((loader, index) => openPeer(browser, loader, at(20 + 60 * index))));
  const creators = await Promise.all(tabs.map((tab) => tab.evaluate(`${create("ball")}.then((ball) => ball.creator)`)));
  const { objects } = await read(loaders[tabs.findIndex(({ id }) => id === creators[0])], "/objects/map");
  assert.deepEqual(creators, Array(3).fill(objects[0].creator));

  const flood = (tab) => Array.from({ length: 25 }, (_, number) => refusalOf(tab, create(`${tab.id}-${number}`)));
  const outcomes = await Promise.all(tabs.flatMap(flood));
  assert.equal(outcomes.filter((outcome) => outcome === "accepted").length, 39);
  assert.ok(outcomes.every((outcome) => /^(accepted|limit)/.test(outcome)));
  for (const loader of loaders) assert.equal(Object.keys(await storedStates(loader)).length, 40);
});

test("a peer sees what is stored and removed through another loader", async (t) => {
  const { loaders } = await startCluster(t, 2, "max_stored_objects = 10");
  const tab = await openPeer(await launchChromium(t), loaders[0], at(1, 2));
  await call(loaders[1], "PUT", "/objects", line("chair"));
  await tab.waitForFunction(() => me.objects.nearby()[0]?.id === "chair");
  await call(loaders[1], "PUT", "/objects?replace=true", line("table"));
  await tab.waitForFunction(() => String(me.objects.nearby().map(({ id }) => id)) === "table");
});

test("no save that resolved is lost when Redis and every loader are killed under load", async (t) => {
  const world = "max_stored_objects = 100";
  const { redis, loaders } = await startCluster(t, 2, world);
  const browser = await launchChromium(t);
  const tabs = await Promise.all(loaders.map((loader, index) => openPeer(browser, loader, at(20 + 100 * index))));
  await Promise.all(tabs.map(keepSaving));
  const resolved = async () => (await Promise.all(tabs.map(savesOf))).map((saves) => saves.resolved);
  async function untilMoreSaves() {
    const before = await resolved();
    await until("both save", async () => (await resolved()).every((count, index) => count > before[index] + 10));
  }

  await untilMoreSaves();
  await redis.crash();
  await tabs[0].waitForFunction(() => globalThis.saves.rejected.unsaved > 0);
  assert.equal((await call(loaders[0], "GET", "/objects")).status, 503);
  await redis.start();
  await untilMoreSaves();

  await Promise.all([redis.crash(), ...loaders.map((loader) => loader.stop("SIGKILL"))]);
  await redis.start();
  const stored = await storedStates(await startOn(t, redis.url, world));
  for (const { confirmed } of await Promise.all(tabs.map(savesOf))) {
    for (const [id, count] of Object.entries(confirmed))
      assert.ok(stored[id] >= count, `${id} is at ${stored[id]}, not ${count}`);
  }
});

test("a Redis that comes back empty is given what the loaders hold", async (t) => {
  const world = "max_stored_objects = 10";
  const { redis, loaders } = await startCluster(t, 2, world, []);
  await call(loaders[0], "PUT", "/objects", line("chair", 7));
  const key = await redis.cli("GET", "nearmesh:key");
  await redis.crash();
  await redis.start();
  await until(
    "it has the object again",
    async () => (await redis.cli("HEXISTS", "nearmesh:world:main:rows", "object:chair")) === "1",
  );
  await until("it has the key again", async () => (await redis.cli("GET", "nearmesh:key")) === key);
  assert.deepEqual(await storedStates(await startOn(t, redis.url, world)), { chair: 7 });
});

test("a Redis that is out of memory takes none of an import, and says so until it has room", async (t) => {
  const { redis, loaders } = await startCluster(t, 1, "max_stored_objects = 10");
  await call(loaders[0], "PUT", "/objects", line("chair"));
  await redis.cli("CONFIG", "SET", "maxmemory", 1);
  assert.equal((await call(loaders[0], "PUT", "/objects?replace=true", line("table"))).status, 507);
  await untilStatus(loaders, "the status says why", (status) => status.store_error?.includes("maxmemory"));
  assert.deepEqual(await storedStates(loaders[0]), { chair: 0 });
  await redis.cli("CONFIG", "SET", "maxmemory", 0);
  assert.equal((await call(loaders[0], "PUT", "/objects", line("table"))).status, 200);
  await untilStatus(loaders, "the failure is over", (status) => !status.store_error);
});

test("objects move from SQLite to Redis and back, more of them than Redis lists changes for", async (t) => {
  const world = "max_stored_objects = 200000";
  const folder = await scratchFolder(t);
  const [first, last] = await Promise.all(["first", "last"].map((name) => startOn(t, join(folder, name), world)));
  const { loaders } = await startCluster(t, 2, world);
  const odd = '{"id":"é: \\"","position":{"x":0.1,"y":2},"creator":"ada","pose":"00ff","state_bytes":""}\n';
  await call(
    first,
    "PUT",
    "/objects",
    odd + Array.from({ length: 100_100 }, (_, number) => line(`${number}`, { number })).join(""),
  );
  const { text } = await call(first, "GET", "/objects");
  assert.equal((await call(loaders[0], "PUT", "/objects", text)).text, '{"imported":100101}');
  await call(last, "PUT", "/objects", (await call(loaders[1], "GET", "/objects")).text);
  assert.ok((await call(last, "GET", "/objects")).text === text);
});
