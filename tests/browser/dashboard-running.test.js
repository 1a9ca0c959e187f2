// Running a world from the dashboard: its objects, its peers, kicks, bans and announcements.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import {
  ADMIN_TOKEN,
  at,
  eventsOf,
  JWT_SECRET,
  launchChromium,
  openPage,
  openPeer,
  operate,
  scratchFolder,
  startLoader,
  tokenFor,
  until,
} from "./harness/index.js";

const HOSTILE = '<img src=x onerror="globalThis.hacked=true">/?#';

const rowWith = (page, table, hasText) => page.locator(`${table} tr`, { hasText });
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const untilExpelled = (peer, detail) =>
  until(`the peer is ${detail}`, async () => (await eventsOf(peer, "error"))[0]?.value.detail === detail);

test("an operator runs a world from the dashboard", async (t) => {
  const top = `admin_token = "${ADMIN_TOKEN}"\nstore = "${join(await scratchFolder(t), "world.db")}"`;
  const config = `${top}\n[worlds.main]\njwt_secret = "${JWT_SECRET}"\nmax_stored_objects = 50`;
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  const enter = (subject) => openPeer(browser, loader, { ...at(20), token: tokenFor(subject) });
  const [ada, vandal] = await Promise.all([enter("ada"), enter(HOSTILE)]);
  const page = await openPage(browser, `${loader.url}/dashboard#token=${ADMIN_TOKEN}`);

  await t.test("stored objects are counted, listed and drawn", async () => {
    const note = { id: HOSTILE, position: { x: 100, y: 100 }, state: { text: `says ${HOSTILE}` }, persistent: true };
    await vandal.evaluate((note) => (me.move(note.position), me.objects.create(note)), note);
    await rowWith(page, "#objects", `${HOSTILE}${HOSTILE}100.0, 100.0, 0.0says ${HOSTILE}`).waitFor();
    assert.deepEqual(await page.locator("#objects-stored, #objects-most").allTextContents(), ["1", "50"]);
    await vandal.evaluate(() => me.move({ x: 20, y: 22 }));
    const middleOf = (map) =>
      map
        .getContext("2d")
        .getImageData(map.width / 2, map.height / 2, 1, 1)
        .data.join();
    await until("the map has it", async () => (await page.locator("#map").evaluate(middleOf)) === "245,226,122,255");
  });

  await t.test("an announcement goes to everyone", async () => {
    await ada.evaluate(() => void me.on("announcement", (data) => (globalThis.told = data)));
    await page.getByLabel("Announcement").fill(HOSTILE);
    await press(page, "Announce");
    await page.locator("#outcome", { hasText: `Sent to 2 peers: ${HOSTILE}` }).waitFor();
    assert.deepEqual(await until("it arrives", () => ada.evaluate(() => globalThis.told)), { text: HOSTILE });
  });

  await t.test("a subject is banned from its row, and let back in", async () => {
    await press(rowWith(page, "#connected", HOSTILE), "Ban");
    await untilExpelled(vandal, "banned");
    await rowWith(page, "#connected", HOSTILE).waitFor({ state: "detached" });
    await rowWith(page, "#bans", HOSTILE).waitFor();
    assert.deepEqual(await page.evaluate(() => [document.images.length, globalThis.hacked]), [0, undefined]);
    await press(rowWith(page, "#bans", HOSTILE), "Unban");
    await page.locator("#bans-note", { hasText: "Nobody" }).waitFor();
    await page.mouse.move(0, 0);
    await rowWith(page, "#connected", (await enter(HOSTILE)).id).waitFor();
  });

  await t.test("a long list is paged, and an absent subject can be banned", async () => {
    for (let number = 10; number < 30; number++) await operate(loader, "PUT", `bans/user-${number}`);
    await page.getByLabel("Whom to ban").fill("zoe");
    await page.keyboard.press("Enter");
    await page.click("#bans-next");
    await rowWith(page, "#bans", "zoe").waitFor();
    assert.equal(await page.locator("#bans tr").count(), 1);
    await page.click("#bans-previous");
    await rowWith(page, "#bans", "user-10").waitFor();
  });

  await t.test("a peer is kicked from its card", async () => {
    await rowWith(page, "#peers", ada.id).click();
    await press(page.locator("#peer", { hasText: ada.id }), "Kick");
    await untilExpelled(ada, "kicked");
    // The page itself comes with status 401, and this test reads the canvas back.
    assert.deepEqual(
      page.problems.slice(1).filter((problem) => !problem.includes("getImageData")),
      [],
    );
  });
});

test("on loopback the dashboard opens without the token, and asks for it at the first change", async (t) => {
  const config = `store = "${join(await scratchFolder(t), "world.db")}"\n[worlds.main]\nmonitor = false`;
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  const peer = await openPeer(browser, loader);
  const page = await openPage(browser, `${loader.url}/dashboard`);
  await press(rowWith(page, "#connected", peer.id), "Kick");
  await press(page, "Cancel");
  await page.locator("#outcome", { hasText: "needs the admin token" }).waitFor();
  assert.match(await page.locator(".running").innerText(), /asks for no token.*stores nothing/s);

  await press(rowWith(page, "#connected", peer.id), "Kick");
  for (const token of ["not the token", /#token=(\w+)/.exec(loader.stderr)[1]]) {
    await page.getByLabel("Admin token").fill(token);
    await page.keyboard.press("Enter");
  }
  await untilExpelled(peer, "kicked");
});
