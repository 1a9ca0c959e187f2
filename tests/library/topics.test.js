// Messages apart from the application's, and upload for traffic beside the overlay.
import assert from "node:assert/strict";
import test from "node:test";

import {
  at,
  eventsOf,
  launchChromium,
  openPeer,
  startLoader,
  until,
  untilAllSeeEachOther,
} from "../browser/harness/index.js";

test("what a library beside the application needs", async (t) => {
  const [loader, browser] = await Promise.all([startLoader(t), launchChromium(t)]);
  const [ada, bob] = await Promise.all([5, 7].map((x) => openPeer(browser, loader, at(x))));
  await untilAllSeeEachOther([ada, bob]);

  await t.test("a topic's messages reach its listeners alone, by every verb", async () => {
    await bob.evaluate(() => {
      globalThis.heard = [];
      for (const name of ["a", "é __proto__"])
        me.topic(name).on("message", (message) => globalThis.heard.push([name, message]));
    });
    await ada.evaluate(async (to) => {
      await me.topic("a").send(to, { n: 1 });
      await me.topic("unheard").send(to, 2);
      await me.topic("é __proto__").broadcast("three");
      await me.topic("a").broadcast(4, { to: [to] });
      await me.topic("a").broadcast(5, { receipts: false });
      await me.send(to, "plain");
    }, bob.id);
    await until("all have arrived", async () => (await bob.evaluate(() => globalThis.heard.length)) === 4);
    const expected = [
      ["a", { n: 1 }],
      ["é __proto__", "three"],
      ["a", 4],
      ["a", 5],
    ];
    assert.deepEqual(
      await bob.evaluate(() => globalThis.heard),
      expected.map(([name, data]) => [name, { from: ada.id, data }]),
    );
    await until("the plain one has", async () => (await eventsOf(bob, "message")).length);
    assert.deepEqual(
      (await eventsOf(bob, "message")).map(({ value }) => value.data),
      ["plain"],
    );
  });

  await t.test("a bad name, event or reservation is refused", async () => {
    const codes = await ada.evaluate(() =>
      [
        ...["", 7, undefined, "é".repeat(33), "\ud800"].map((name) => () => me.topic(name)),
        () => me.topic("a").on("enter", () => {}),
        ...[-1, NaN, Infinity, "5"].map((kbps) => () => me.reserveUpload(kbps)),
      ].map((call) => {
        try {
          return call();
        } catch (error) {
          return error.code;
        }
      }),
    );
    assert.deepEqual(codes, Array(10).fill("bad-argument"));
  });

  await t.test("a large message keeps out of the upload that is reserved", async () => {
    const { peakUploadKbps } = await ada.evaluate(async (to) => {
      me.reserveUpload(700);
      await me.send(to, new Uint8Array(100_000));
      return me.stats();
    }, bob.id);
    assert.ok(peakUploadKbps <= 300, `${peakUploadKbps} kbit/s`);
  });
});
