// The demo's ball and notes, and what it does with announcements, blocks and kicks.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import {
  ADMIN_TOKEN,
  launchChromium,
  openPage,
  openPeer,
  operate,
  scratchFolder,
  startLoader,
  until,
} from "./harness/index.js";

const HOSTILE = '<img src=x onerror="globalThis.hacked=true">';

const untilText = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const harmTo = (page) => page.evaluate(() => [document.images.length, globalThis.hacked]);

async function leaveNote(demo, text) {
  await demo.fill("#chat-text", text);
  await demo.getByRole("button", { name: "Leave a note" }).click();
}

test("the demo, in a world that stores nothing", async (t) => {
  const config = `admin_token = "${ADMIN_TOKEN}"\nstore = "${join(await scratchFolder(t), "world.db")}"`;
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  const demo = await openPage(browser, loader.url);
  const other = await openPeer(browser, loader, { aoi: 50, state: { name: "Bob" } });
  await untilText(demo, "#neighbours li", "direct link");
  const find = (kind) => other.evaluate((kind) => me.objects.nearby().find(({ state }) => state?.kind === kind), kind);
  const visitor = await until("the visitor is seen", () => other.evaluate(() => me.nearby()[0]));

  await t.test("drops a ball, which the visitor takes from its owner and kicks", async () => {
    const { id } = await until("there is a ball", () => find("ball"));
    const position = { x: visitor.position.x, y: visitor.position.y + 1.5 };
    await other.evaluate(
      async ([id, position]) => me.objects.update((await me.objects.claim(id)).id, { position }),
      [id, position],
    );
    // A click 2 m below the avatar, which stands in the middle of a scene 31 m high.
    const { width, height } = await demo.locator("#scene").boundingBox();
    await demo.click("#scene", { position: { x: width / 2, y: height * (0.5 + 2 / 31) } });
    await until("it rolls on", async () => (await find("ball")).position.y > position.y + 2);
    assert.equal((await find("ball")).owner, visitor.id);
  });

  await t.test("says that a note will not last, and shows any note as text", async () => {
    await leaveNote(demo, HOSTILE);
    await untilText(demo, "#chat-log li", "this world stores nothing");
    assert.equal((await until("the note is seen", () => find("note"))).state.text, HOSTILE);
    const odd = [null, 7, { kind: "note" }, { kind: "note", text: { length: 999 } }, new Uint8Array(3)];
    await other.evaluate(
      (states) => Promise.all(states.map((state) => me.objects.create({ position: me.nearby()[0].position, state }))),
      [...odd, { kind: "note", text: `Bob's ${HOSTILE.repeat(50)}`, name: "<img src=x>" }],
    );
    await untilText(demo, "#notes li", /Bob's <img.*… <img src=x> · not stored/);
    assert.equal(await demo.locator("#notes li").count(), 2);

    await demo.locator("#notes li", { hasNotText: "Bob's" }).getByRole("button", { name: "Remove" }).click();
    await until("one note is left", async () => (await demo.locator("#notes li").count()) === 1);
  });

  await t.test("blocks a speaker's lines and notes, until that is taken back", async () => {
    await other.evaluate(() => me.broadcast("rude"));
    await demo.getByRole("button", { name: "Block", exact: true }).click();
    await untilText(demo, "#blocked", "Bob is blocked");
    await other.evaluate(() => me.broadcast("ruder"));
    await demo.locator("#notes li").waitFor({ state: "detached" });
    await demo.getByRole("button", { name: "Unblock" }).click();
    await other.evaluate(() => me.broadcast("sorry"));
    await untilText(demo, "#chat-log li", "Bob sorry");
    assert.doesNotMatch(await demo.textContent("#chat-log"), /rude/);
  });

  await t.test("shows an announcement of any shape as text", async () => {
    for (const [body, shown] of [
      [{ text: HOSTILE }, HOSTILE],
      ["Closing soon", "Announcement Closing soon"],
      [{ room: 7 }, '{"room":7}'],
    ]) {
      await operate(loader, "POST", "announcements", body);
      await untilText(demo, "#announcement", shown);
      assert.deepEqual(await harmTo(demo), [0, undefined]);
    }
    await demo.getByRole("button", { name: "Dismiss" }).click();
    assert.equal(await demo.isVisible("#announcement"), false);
  });

  await t.test("says that the visitor was kicked", async () => {
    await operate(loader, "DELETE", `peers/${visitor.id}`);
    await untilText(demo, "#notice", "kicked you out");
    assert.deepEqual(demo.problems, []);
  });
});

test("where the world stores, a note is there for the next visit", async (t) => {
  const args = ["--size", 8, "--max-stored-objects", 1, "--store", join(await scratchFolder(t), "world.db")];
  const [loader, browser] = await Promise.all([startLoader(t, args), launchChromium(t)]);
  const demo = await openPage(browser, loader.url);
  await untilText(demo, "#status", "online");
  await leaveNote(demo, "Back at five");
  await untilText(demo, "#chat-log li", "Back at five · stored");
  await leaveNote(demo, "One too many");
  await untilText(demo, "#chat-log li", /One too many · that failed.*max_stored_objects/);
  await demo.reload();
  await untilText(demo, "#notes li", "Back at five");
  assert.doesNotMatch(await demo.textContent("#notes"), /not stored|too many/);
});
