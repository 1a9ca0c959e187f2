// Whom a peer can reach and who can reach it: multicast, the directory, blocks, and the operator.
import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import {
  ADMIN_TOKEN,
  at,
  eventsOf,
  JWT_SECRET,
  launchChromium,
  nearbyIds,
  openPeer,
  operate,
  refusalOf,
  scratchFolder,
  startLoader,
  tokenFor,
  until,
  untilAllSeeEachOther,
  untilMoveIsSeen,
} from "../browser/harness/index.js";

const heardBy = async (page) => (await eventsOf(page, "message")).map(({ value }) => value.data);
const untilHeard = (page, data) => until(`"${data}" arrives`, async () => (await heardBy(page)).includes(data));

test("beyond single messages to neighbours", async (t) => {
  const top = `admin_token = "${ADMIN_TOKEN}"\nstore = "${join(await scratchFolder(t), "world.db")}"`;
  const config = `${top}\n[worlds.main]\njwt_secret = "${JWT_SECRET}"\ndirectory = true\n[worlds.plain]`;
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  // A subject may look like an id.
  const subjects = { ada: "ada", bob: "123456789012", cyd: "cyd", far: "far" };
  const enter = (name, x) => openPeer(browser, loader, { ...at(x), token: tokenFor(subjects[name]) });
  const [ada, bob, cyd, far] = await Promise.all([
    enter("ada", 5),
    enter("bob", 7),
    enter("cyd", 9),
    enter("far", 150),
  ]);
  await untilAllSeeEachOther([ada, bob, cyd], { direct: true });

  await t.test("a broadcast without receipts has the shape of any other", async () => {
    for (const [data, options] of Object.entries({ line: { receipts: false }, spark: { reliable: false } })) {
      const { delivered, failed } = await ada.evaluate(
        ([data, options]) => me.broadcast(data, options),
        [data, options],
      );
      assert.deepEqual([delivered.sort(), failed], [[bob.id, cyd.id].sort(), []]);
      for (const page of [bob, cyd]) await untilHeard(page, data);
    }
    assert.deepEqual((await eventsOf(bob, "message"))[0].value, { from: ada.id, subject: "ada", data: "line" });
  });

  await t.test("one to a list goes once to each of those that are nearby", async () => {
    const to = [bob.id, far.id, bob.id, "nobody"];
    const outcome = await ada.evaluate((to) => me.broadcast("psst", { to }), to);
    assert.deepEqual(outcome, { delivered: [bob.id], failed: [far.id, "nobody"] });
    assert.deepEqual(await ada.evaluate(() => me.broadcast("psst", { to: new Set() })), { delivered: [], failed: [] });
    await ada.evaluate(() => me.broadcast("end"));
    for (const page of [bob, cyd]) await untilHeard(page, "end");
    assert.deepEqual([(await heardBy(bob)).slice(2), (await heardBy(cyd)).slice(2)], [["psst", "end"], ["end"]]);
    assert.match(await refusalOf(ada, `me.broadcast(1, { to: "${bob.id}" })`), /^bad-argument: to must be a list/);
  });

  await t.test("the directory lists, finds and reaches someone far away", async () => {
    const all = Object.entries({ ada, bob, cyd, far }).map(([name, { id }]) => ({ id, subject: subjects[name] }));
    all.sort((a, b) => (a.id < b.id ? -1 : 1));
    assert.deepEqual(await ada.evaluate(() => me.online()), all);
    assert.deepEqual(await ada.evaluate((after) => me.online({ after, limit: 2 }), all[0].id), all.slice(1, 3));
    const [{ id, position }] = await ada.evaluate(() => me.find("far"));
    assert.deepEqual([id, Math.round(position.x)], [far.id, 150]);
    assert.deepEqual(await ada.evaluate(() => me.find("nobody")), []);

    assert.match(await refusalOf(ada, `me.send("${id}", "come")`), /^not-nearby/);
    await ada.evaluate((id) => me.send(id, "come", { far: true }), id);
    await untilHeard(far, "come");
    await far.evaluate((id) => me.send(id, "coming"), ada.id);
    await untilHeard(ada, "coming");
    for (const call of ["online({ limit: 0 })", "online({ after: 'ada' })", "find()", "block(7)"]) {
      assert.match(await refusalOf(ada, `me.${call}`), /^bad-argument/, call);
    }
  });

  await t.test("a world without one says so", async () => {
    const page = await openPeer(browser, loader, { world: "plain" });
    for (const call of ["online()", "find('ada')", `send("${ada.id}", 1, { far: true })`]) {
      assert.match(await refusalOf(page, `me.${call}`), /^forbidden: .*no directory/, call);
    }
    await page.close();
  });

  await t.test("a block, by id or by subject, silences one avatar for oneself", async () => {
    for (const [index, name] of [bob.id, subjects.bob].entries()) {
      await ada.evaluate((name) => me.block(name), name);
      assert.deepEqual(await ada.evaluate((ids) => ids.map(me.isBlocked), [bob.id, cyd.id]), [true, false]);
      await bob.evaluate((name) => me.broadcast(`rude to ${name}`), name);
      await untilHeard(cyd, `rude to ${name}`);
      await untilMoveIsSeen(bob, { x: 7, y: 21 + index }, ada);
      await ada.evaluate((name) => me.unblock(name), name);
    }
    await bob.evaluate(() => me.broadcast("sorry"));
    await untilHeard(ada, "sorry");
    assert.deepEqual(await heardBy(ada), ["coming", "sorry"]);
  });

  await t.test("an announcement reaches everyone", async () => {
    for (const page of [ada, far]) await page.evaluate(() => void me.on("announcement", (data) => (me.told = data)));
    await operate(loader, "POST", "announcements", { text: "closing soon" });
    for (const page of [ada, far]) {
      assert.deepEqual(await until("it arrives", () => page.evaluate(() => me.told)), { text: "closing soon" });
    }
  });

  await t.test("a peer that is kicked or banned is told which, and closes", async () => {
    await operate(loader, "DELETE", `peers/${bob.id}`);
    await operate(loader, "PUT", "bans/cyd");
    for (const [detail, page] of Object.entries({ kicked: bob, banned: cyd })) {
      await until("it is closed", async () => (await eventsOf(page, "status")).at(-1)?.value === "closed");
      const errors = (await eventsOf(page, "error")).map(({ value }) => [value.code, value.detail]);
      assert.deepEqual(errors, [["refused", detail]]);
    }
    await until("both are gone", async () => (await nearbyIds(ada)).length === 0);
    const rejoin = (subject) => `nearmesh.join({ server: "${loader.url}", token: "${tokenFor(subject)}" })`;
    assert.match(await refusalOf(cyd, rejoin("cyd")), /^refused, banned/);
    assert.equal(await refusalOf(bob, rejoin(subjects.bob)), "accepted");
    assert.deepEqual([...ada.problems, ...bob.problems, ...cyd.problems], []);
  });
});
