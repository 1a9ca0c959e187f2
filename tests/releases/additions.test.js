// What today's peers can do and the release's cannot, with some of the release's among them.
import assert from "node:assert/strict";
import { test } from "node:test";

import { launchChromium, until } from "../browser/harness/index.js";
import { joinInTab, joinNatively, NEW, OLD, serve } from "./peers.js";

const untilView = (peer, what, holds) => until(`${peer.name} ${what}`, async () => holds(await peer.ask("view")));
const untilHeard = (peer, from, word) =>
  untilView(peer, `hears "${word}"`, ({ messages }) => messages.some((one) => one.from === from.id && one.data[word]));

test("objects, multicast and private messages work beside the release's peers", async (t) => {
  const browser = await launchChromium(t);
  const [loader, oldLoader] = await Promise.all([NEW, OLD].map((release) => serve(t, release, "127.0.0.1:0")));
  const at = (name, x) => ({ server: loader.url, name, x, y: 50 });
  // The release's stand nearest to the ball, where they would be its heirs if they could.
  const oldTab = await joinInTab(t, browser, oldLoader, at("the release's tab", 51));
  const ada = await joinInTab(t, browser, loader, at("Ada", 50));
  const oldNative = await joinNatively(t, OLD.guest, at("the release's native peer", 52));
  const bob = await joinInTab(t, browser, loader, at("Bob", 56));
  const others = [oldTab, oldNative, bob];
  for (const peer of [ada, ...others]) await untilView(peer, "sees all", ({ nearby }) => nearby.length === 3);
  const untilBall = (peer, what, holds) =>
    until(`${peer.name} sees that the ball ${what}`, async () => {
      const ball = await peer.page.evaluate(() => me.objects.get("ball"));
      return ball && holds(ball);
    });

  await t.test("a multicast reaches each of them once", async () => {
    const { delivered } = await ada.page.evaluate(() => me.broadcast({ line: true }, { receipts: false }));
    assert.deepEqual(delivered.sort(), others.map(({ id }) => id).sort());
    for (const peer of others) {
      await untilHeard(peer, ada, "line");
      await untilView(peer, "hears an unreliable one", async ({ messages }) => {
        await ada.page.evaluate(() => me.broadcast({ spark: true }, { reliable: false }));
        return messages.some(({ data }) => data.spark);
      });
      assert.equal((await peer.ask("view")).messages.filter(({ data }) => data.line).length, 1);
    }
  });

  await t.test("a private message reaches its receiver alone, and is answered", async () => {
    for (const peer of others) {
      await ada.ask("send", peer.id, { secret: peer.id });
      await peer.ask("send", ada.id, { answer: true });
      await untilHeard(ada, peer, "answer");
    }
    for (const peer of others) {
      await untilHeard(peer, ada, "secret");
      assert.deepEqual(
        (await peer.ask("view")).messages.flatMap(({ data }) => data.secret ?? []),
        [peer.id],
      );
    }
  });

  await t.test("a message on a topic is kept from the release's", async () => {
    await bob.page.evaluate(() => me.topic("aside").on("message", ({ data }) => (globalThis.aside = data)));
    const sent = await ada.page.evaluate(async (old) => {
      const topic = me.topic("aside");
      const code = await topic.send(old, { aside: true }).catch((error) => error.code);
      const [each, multicast] = [{}, { receipts: false }].map((options) => topic.broadcast({ aside: true }, options));
      return [code, (await each).delivered, (await multicast).delivered];
    }, oldTab.id);
    assert.deepEqual(sent, ["unsupported", [bob.id], [bob.id]]);
    await until("Bob hears it", () => bob.page.evaluate(() => globalThis.aside));
    for (const peer of others) {
      await ada.ask("send", peer.id, { after: true });
      await untilHeard(peer, ada, "after");
      assert.deepEqual(
        (await peer.ask("view")).messages.filter(({ data }) => data.aside || data[0]),
        [],
      );
    }
  });

  await t.test("a walk is shown smoothly whichever release makes it", async () => {
    for (const [walker, viewer] of [
      [oldTab, ada],
      [ada, oldTab],
      [ada, bob],
    ]) {
      const shownY = () =>
        viewer.page.evaluate((id) => me.nearby({ smooth: true }).find((one) => one.id === id).position.y, walker.id);
      const before = await shownY();
      await walker.page.evaluate(async () => {
        const { x, y } = me.position;
        for (let step = 1; step <= 8; step++) {
          me.move({ x, y: y + step / 8 });
          await new Promise((resolve) => setTimeout(resolve, 50));
        }
      });
      const goal = await walker.page.evaluate(() => me.position.y);
      await until("it is shown at its goal", async () => {
        const y = await shownY();
        assert.ok(before <= y && y <= goal, `${y} is on the way from ${before} to ${goal}`);
        return y === goal;
      });
    }
  });

  await t.test("an object is shared, claimed and inherited among today's", async () => {
    await bob.page.evaluate(() => me.objects.create({ id: "ball", position: { x: 53, y: 50 } }));
    await untilBall(ada, "is Bob's", ({ owner }) => owner === bob.id);
    await ada.page.evaluate(async () => {
      await me.objects.claim("ball");
      me.objects.update("ball", { position: { x: 51.5, y: 50 } });
    });
    await untilBall(bob, "has moved", ({ position, owner }) => position.x === 51.5 && owner === ada.id);
    await ada.ask("leave");
    await untilBall(bob, "is his again", ({ position, owner }) => position.x === 51.5 && owner === bob.id);
  });

  await t.test("the release's tab refused none of it", async () => {
    await untilView(oldTab, "sees the other two", ({ nearby }) => nearby.length === 2);
    assert.equal(await oldTab.page.evaluate(() => me.stats().refused), 0);
  });
});
