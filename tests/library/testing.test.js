// `nearmesh/testing`, from the packed package.
import assert from "node:assert/strict";
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";

import { at, ROOT, tokenFor, until } from "../browser/harness/index.js";
import { installPackage, run } from "./package.js";

const next = (peer, event) => new Promise((resolve) => peer.on(event, resolve));
const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.unchecked`;

test("a test world", async (t) => {
  const project = await installPackage(t, ["vitest", "happy-dom"]);
  await cp(join(ROOT, "tests/library/consumer"), project, { recursive: true });
  await writeFile(join(project, "entry.js"), 'export * from "nearmesh/testing";');
  const { createWorld } = await import(pathToFileURL(join(project, "entry.js")));
  function worldFor(t, options) {
    const world = createWorld(options);
    t.after(world.close);
    return world;
  }

  await t.test("runs under node:test, which then ends by itself", async (t) => {
    assert.match(await run(t, project, "node", "--test", "--test-reporter=tap", "greeting.node.js"), /^# pass 1$/m);
  });

  for (const environment of ["node", "happy-dom"]) {
    await t.test(`runs under Vitest in ${environment}`, async (t) => {
      await cp(join(project, "greeting.vitest.js"), join(project, "greeting.test.js"));
      const vitest = ["node_modules/vitest/vitest.mjs", "run", "--no-color", "--environment", environment];
      assert.match(await run(t, project, "node", ...vitest), /Tests +2 passed/);
    });
  }

  await t.test("tells twelve peers who is near, over links, and sees them go", async (t) => {
    const world = worldFor(t, { aoi: 5 });
    const row = await Promise.all(Array.from({ length: 12 }, (_, index) => world.join(at(10 + 4 * index))));
    const nearby = (peer) => peer.nearby().flatMap(({ id, direct }) => (direct ? id : []));
    const beside = (index) => [row[index - 1], row[index + 1]].flatMap((peer) => peer?.id ?? []);
    const isRight = (peer, index) => String(nearby(peer).sort()) === String(beside(index).sort());
    await until("each sees those beside it", () => row.every(isRight));
    await until("no link goes through the loader", () =>
      row.every((peer) => peer.insight().links.every((link) => !link.viaLoader)),
    );
    row[0].move({ x: 150, y: 150 });
    await row[2].leave();
    await until("the second is alone", () => row[1].nearby().length === 0);
  });

  await t.test("shares nothing with another", async (t) => {
    const [ada] = await Promise.all([worldFor(t).join(at(5)), worldFor(t).join(at(5))]);
    assert.deepEqual(await ada.online(), [{ id: ada.id, subject: undefined }]);
  });

  await t.test("gives subjects and claims, directly or from a token", async (t) => {
    const world = worldFor(t, { jwtClaims: ["name"] });
    const ada = await world.join({ ...at(5), subject: "ada", claims: { host: true } });
    const bob = await world.join({ ...at(6), token: async () => jwt({ sub: "bob", name: "Böb", email: "b@b" }) });
    await until("both have arrived", () => ada.get(bob.id)?.subject && bob.get(ada.id)?.subject);
    assert.deepEqual([ada.get(bob.id).subject, ada.get(bob.id).claims], ["bob", { name: "Böb" }]);
    assert.deepEqual([bob.get(ada.id).subject, bob.get(ada.id).claims], ["ada", { host: true }]);
  });

  await t.test("has a directory and stored objects, unless they are turned off", async (t) => {
    const world = worldFor(t);
    const [ada, far] = [await world.join(at(5)), await world.join({ ...at(150), subject: "far" })];
    assert.equal((await ada.find("far"))[0].id, far.id);
    const [{ data }] = await Promise.all([next(far, "message"), ada.send(far.id, "hello", { far: true })]);
    assert.equal(data, "hello");
    const note = { ...at(5), id: "note", state: "milk", persistent: true };
    await ada.objects.create(note);
    await Promise.all([ada.leave(), far.leave()]);
    const bob = await world.join(at(6));
    assert.equal((await until("the note is there", () => bob.objects.get("note"))).state, "milk");

    const eve = await worldFor(t, { directory: false, maxStoredObjects: 0 }).join(at(5));
    await assert.rejects(eve.online(), { code: "forbidden" });
    await assert.rejects(eve.objects.create(note), { code: "limit", detail: "no-store" });
  });

  await t.test("has an operator", async (t) => {
    const world = worldFor(t);
    const [ada, bob] = [await world.join({ subject: "ada" }), await world.join({ subject: "bob" })];
    world.announce({ closing: 5 });
    assert.deepEqual(await next(ada, "announcement"), { closing: 5 });
    world.kick(ada.id);
    world.ban("bob");
    const errors = await Promise.all([next(ada, "error"), next(bob, "error")]);
    assert.deepEqual([errors[0].detail, errors[1].detail], ["kicked", "banned"]);
    await until("both have closed", () => ada.status === "closed" && bob.status === "closed");
    await assert.rejects(world.join({ subject: "bob" }), { code: "refused", detail: "banned" });
    world.unban("bob");
    assert.equal((await world.join({ subject: "bob" })).subject, "bob");
  });

  await t.test("refuses as a loader does", async (t) => {
    const world = worldFor(t, { name: "hall", size: 20, up: "y", maxPeers: 1 });
    await assert.rejects(world.join({ world: "main" }), { detail: "no-such-world" });
    await assert.rejects(world.join({ token: "nonsense" }), { detail: "bad-token" });
    await assert.rejects(world.join({ token: tokenFor("ada", { seconds: -100 }) }), { detail: "expired-token" });
    await assert.rejects(world.join({ signal: AbortSignal.abort() }), { name: "AbortError" });
    const ada = await world.join({ server: "https://ignored.invalid" });
    assert.deepEqual([ada.world.name, ada.world.size, ada.world.up], ["hall", 20, "y"]);
    await assert.rejects(world.join(), { detail: "full" });
  });

  await t.test("names what is wrong with an argument", async (t) => {
    const world = worldFor(t);
    for (const [call, message] of [
      [() => createWorld({ sise: 20 }), /`sise`.*`size`/],
      [() => createWorld({ size: -1 }), /size/],
      [() => createWorld("hall"), /object of options/],
      [() => world.kick("ada"), /a peer's id/],
      [() => world.announce(undefined), /JSON value/],
      [() => world.join({ claims: {} }), /claims need one/],
    ]) {
      await assert.rejects(async () => call(), { name: "TypeError", code: "bad-argument", message });
    }
  });

  await t.test("closes its peers, one that is still joining too", async () => {
    const world = createWorld();
    const [ada, joining] = [await world.join(), world.join()];
    await world.close();
    assert.deepEqual([ada.status, (await joining).status], ["closed", "closed"]);
    await assert.rejects(world.join(), { code: "closed" });
  });
});
