import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import {
  at,
  JWT_SECRET,
  launchChromium,
  openPeer,
  refusalOf,
  scratchFolder,
  startLoader,
  tokenFor,
  until,
  untilAllSeeEachOther,
} from "../browser/harness/index.js";

const objectOf = (page, id) => page.evaluate((id) => me.objects.get(id), id);
const untilObject = (page, id, what, holds = () => true) =>
  until(`"${id}" ${what}`, async () => {
    const object = await objectOf(page, id);
    return object && holds(object) && object;
  });

test("objects in the JavaScript API", async (t) => {
  const [loader, browser] = await Promise.all([startLoader(t), launchChromium(t)]);
  const [ada, bob] = [await openPeer(browser, loader, at(5)), await openPeer(browser, loader, at(8))];
  await untilAllSeeEachOther([ada, bob], { direct: true });
  await bob.evaluate(() => {
    globalThis.news = [];
    for (const type of ["enter", "update", "exit"])
      me.objects.on(type, (one) => globalThis.news.push({ type, ...one }));
  });
  const newsOf = (id) => bob.evaluate((id) => globalThis.news.filter((object) => object.id === id), id);
  const createBall = (colour) =>
    me.objects.create({ id: "ball", position: { x: 6, y: 20 }, pose: Uint8Array.of(1), state: { colour } });

  await t.test("one is seen by those near, and creating its id again yields it", async () => {
    const [position, pose, state] = [{ x: 6, y: 20, z: 0 }, Uint8Array.of(1), { colour: "red" }];
    const ball = {
      id: "ball",
      position,
      pose,
      state,
      owner: ada.id,
      creator: ada.id,
      persistent: false,
      locked: false,
    };
    assert.deepEqual(await ada.evaluate(createBall, "red"), ball);
    assert.deepEqual(await bob.evaluate(createBall, "blue"), ball);
    await until("it has entered", async () => (await newsOf("ball")).length);
    assert.deepEqual((await newsOf("ball"))[0], { type: "enter", ...ball });
    assert.deepEqual(await bob.evaluate(() => me.objects.nearby()), [ball]);
    assert.ok(await bob.evaluate(() => me.objects.nearby()[0].state === me.objects.get("ball").state));
  });

  await t.test("it glides for others, and is where it is for its owner", async () => {
    await bob.evaluate(() => {
      me.objects.nearby({ smooth: true });
      const stop = me.objects.on("update", ({ position }) => {
        if (position.x !== 9) return;
        globalThis.shown = me.objects.nearby({ smooth: true })[0].position.x;
        stop();
      });
    });
    const own = await ada.evaluate(() => {
      me.objects.nearby({ smooth: true });
      me.objects.update("ball", { position: { x: 9, y: 20 } });
      return me.objects.nearby({ smooth: true })[0];
    });
    assert.deepEqual([own.position.x, own.pose, own.state], [9, Uint8Array.of(1), { colour: "red" }]);
    await until("it has arrived", () => bob.evaluate(() => me.objects.nearby({ smooth: true })[0].position.x === 9));
    const shown = await bob.evaluate(() => globalThis.shown);
    assert.ok(shown >= 6 && shown < 9, `shown at ${shown}`);
  });

  await t.test("a claim changes hands, and a lock keeps them", async () => {
    assert.match(await refusalOf(bob, "me.objects.update('ball', { state: 1 })"), /^not-owner/);
    const claimed = await bob.evaluate(() => me.objects.claim("ball", { locked: true }));
    assert.deepEqual([claimed.owner, claimed.locked], [bob.id, true]);
    await untilObject(ada, "ball", "is locked", ({ locked }) => locked);
    for (const verb of ["claim", "remove"]) assert.match(await refusalOf(ada, `me.objects.${verb}('ball')`), /^held/);
    await bob.evaluate(() => me.objects.update("ball", { state: null, locked: false }));
    await untilObject(ada, "ball", "is free", ({ state, locked }) => state === null && !locked);
    assert.equal((await newsOf("ball")).at(-1).state, null, "its owner hears of its own change");
  });

  await t.test("a bad call is refused with its cause", async () => {
    const refusals = {
      "create()": /^bad-argument: a position needs/,
      "create({ position, id: 7 })": /^bad-argument: an object's id must be a string/,
      "create({ position, id: '' })": /^bad-argument: an object's id must be 1 to 128 bytes/,
      "create({ position: { x: -1, y: 0 } })": /^out-of-range/,
      "create({ position, pose: 'north' })": /^bad-argument: a pose/,
      "create({ position, pose: new Uint8Array(65) })": /^too-large: a pose of 65 bytes/,
      "create({ position, state: new Uint8Array(4097) })": /^too-large: a state of 4097 bytes/,
      "create({ position, persistent: true })": /^limit, no-store: .*max_stored_objects/,
      "update('ball', { position: { x: NaN, y: 1 } })": /^out-of-range/,
      "update('ball', { state: new Map() })": /^bad-argument: data must be/,
      "save('ball')": /^unsaved, not-persistent/,
      "claim('nothing')": /^not-nearby/,
      "remove({ id: 'ball' })": /^bad-argument/,
      "on('message', () => {})": /^bad-argument: there is no event "message", only enter, update, exit/,
    };
    for (const [call, expected] of Object.entries(refusals)) {
      assert.match(await refusalOf(bob, `(({ position }) => me.objects.${call})(me)`), expected, call);
    }
    assert.deepEqual(await bob.evaluate(() => me.objects.nearby().map(({ position }) => position.x)), [9]);
  });

  await t.test("a removal is an exit, and what a leaver owned is inherited", async () => {
    assert.equal(await ada.evaluate(() => me.objects.remove("ball")), undefined);
    await until("it has exited", async () => (await newsOf("ball")).at(-1).type === "exit");
    const { id } = await ada.evaluate(() => me.objects.create({ position: me.position, locked: true }));
    await untilObject(bob, id, "is seen");
    await ada.evaluate(() => me.leave());
    await untilObject(bob, id, "has an heir", ({ owner, locked }) => owner === bob.id && !locked);
    assert.match(await refusalOf(ada, `me.objects.claim("${id}")`), /^closed/);
    assert.deepEqual([...ada.problems, ...bob.problems], []);
  });
});

test("a stored object outlasts everyone and the loader, within the world's rules", async (t) => {
  const store = join(await scratchFolder(t), "world.db");
  const rules = "max_stored_objects = 3\nmax_objects_each = 2\nobjects_open = false";
  const config = `store = "${store}"\n[worlds.main]\njwt_secret = "${JWT_SECRET}"\n${rules}`;
  const [first, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  const enter = (loader, name) => openPeer(browser, loader, { ...at(5), token: tokenFor(name) });
  const create = (id) => `me.objects.create({ id: "${id}", position: me.position, state: "draft", persistent: true })`;

  const ada = await enter(first, "ada");
  for (const id of ["note", "other"]) await ada.evaluate(create(id));
  assert.match(await refusalOf(ada, create("third")), /^limit, creator: .*max_objects_each/);
  await ada.evaluate(async () => {
    me.objects.update("note", { state: "final" });
    await Promise.all([me.objects.save("note"), me.leave()]);
  });
  await first.stop("SIGKILL");

  const bob = await enter(await startLoader(t, [], { config }), "bob");
  const { state, creator, persistent } = await untilObject(bob, "note", "is back");
  assert.deepEqual([state, creator, persistent], ["final", "ada", true]);
  assert.match(await refusalOf(bob, "me.objects.remove('note')"), /^forbidden/);
  await bob.evaluate(create("third"));
  assert.match(await refusalOf(bob, create("fourth")), /^limit, world: .*max_stored_objects/);
});
