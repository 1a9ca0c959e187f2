import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";

import { eventsOf, launchChromium, nearbyIds, openPage, openPeer, startLoader, until } from "./harness/index.js";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

const untilText = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

/** The demo, and beside it a peer that watches the visitor's avatar. */
async function visit(t, { config, world, device } = {}) {
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t, device)]);
  const watcher = await openPeer(browser, loader, { world });
  const requested = [];
  browser.on("request", (request) => requested.push(request.url()));
  const demo = await openPage(browser, world ? `${loader.url}/?world=${world}` : loader.url);
  await untilText(demo, "#neighbours li", "direct link");
  const visitor = () => until("the visitor is seen", () => watcher.evaluate(() => me.nearby()[0]));
  const untilWalked = async (axis, sign, start) => {
    const from = (await visitor()).position[axis];
    await start();
    await until(`it walks along ${axis}`, async () => sign * ((await visitor()).position[axis] - from) > 0.5);
  };
  // So that the visitor cannot walk out of sight while a busy machine holds a key down.
  await watcher.evaluate(() => me.setAoi(50));
  return { loader, browser, watcher, demo, requested, visitor, untilWalked };
}

test("a visitor lands among others, walks by keys, click and autopilot, and opens another tab", async (t) => {
  const { loader, browser, watcher, demo, requested, untilWalked } = await visit(t);
  await untilWalked("x", 1, () => demo.keyboard.down("ArrowRight"));
  await demo.keyboard.up("ArrowRight");
  await untilWalked("y", -1, () => demo.keyboard.down("w"));
  await demo.keyboard.up("w");
  await untilWalked("x", -1, () => demo.click("#scene", { position: { x: 380, y: 330 } }));

  await demo.getByRole("button", { name: "Autopilot" }).click();
  await watcher.evaluate(async () => {
    // More moves than the walk to the click had left.
    for (let moves = 0; moves < 15; moves++) await new Promise((resolve) => me.on("update", resolve));
  });

  const [opened] = await Promise.all([
    browser.waitForEvent("page"),
    demo.getByRole("button", { name: "Open a tab" }).click(),
  ]);
  await opened.getByRole("button", { name: "Autopilot", pressed: true }).waitFor();
  assert.equal(await opened.evaluate(() => window.opener), null);
  await until("the new tab is seen too", async () => (await nearbyIds(watcher)).length === 2);

  assert.deepEqual(demo.problems, []);
  assert.deepEqual(
    requested.filter((url) => new URL(url).origin !== loader.url),
    [],
  );
});

test("on a phone it fits and walks by touch, in a named world with y up and negative coordinates", async (t) => {
  const config = '[worlds.hall]\nsize = 40\norigin = [-60, -30]\nup = "y"\n';
  const { demo, visitor, untilWalked } = await visit(t, { config, world: "hall", device: PHONE });
  await untilWalked("z", 1, () => demo.tap("#scene", { position: { x: 180, y: 330 } }));
  assert.equal((await visitor()).position.y, 0);
  assert.equal(await demo.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  assert.equal(await demo.getAttribute("#dashboard", "href"), "dashboard?world=hall");
  assert.deepEqual(demo.problems, []);
});

test("names and chat travel both ways, and stay text whatever they hold", async (t) => {
  const { watcher, demo, visitor } = await visit(t);
  const markup = "<img src=x onerror=alert(1)>";
  await demo.fill("#name", markup);
  await until("the name arrives", async () => (await visitor()).state?.name === markup);
  await demo.fill("#chat-text", markup);
  await demo.press("#chat-text", "Enter");
  await untilText(demo, "#chat-log li", `You ${markup} · heard by 1`);
  await until("the line arrives", async () => (await eventsOf(watcher, "message"))[0]?.value.data === markup);

  for (const state of [null, 7, { name: { toString: 1 } }, { name: "W".repeat(4000) }]) {
    await watcher.evaluate((state) => me.setState(state), state);
    await watcher.evaluate((state) => me.broadcast(state), state);
  }
  await untilText(demo, "#neighbours li", /^W{31}…/);
  await watcher.evaluate((name) => me.setState({ name }), markup);
  await untilText(demo, "#neighbours li", markup);
  await watcher.evaluate((line) => me.broadcast(line.repeat(100)), markup);
  await untilText(demo, "#chat-log li", `${markup} ${markup}`);

  assert.equal(await demo.locator("#chat-log li").count(), 2);
  assert.equal(await demo.locator("img").count(), 0);
  assert.deepEqual(demo.problems, []);
});

test("the cost slider saturates the tab, and the switch decides whether it sheds", async (t) => {
  const { watcher, demo } = await visit(t);
  await watcher.evaluate(() => {
    const { x, y } = me.position;
    setInterval(() => me.move({ x: x + Math.sin(Date.now() / 1000), y }), 50);
  });
  await demo.getByRole("button", { name: "off" }).click();
  await demo.fill("#cost", "13");
  await untilText(demo, "#load-text", "Nothing is shed");
  await untilText(demo, "#discards", /^0%/);
  await demo.getByRole("button", { name: "latest" }).click();
  await untilText(demo, "#discards", /^[1-9]/);
  await demo.fill("#cost", "0");
  await demo.locator("#saturated").waitFor({ state: "hidden" });
  assert.deepEqual(demo.problems, []);
});

test("it says why it cannot join, and takes a token where the world asks for one", async (t) => {
  const secret = "a secret that only this test and its loader know";
  const config = `[worlds.main]\njwt_secret = "${secret}"\n`;
  const [loader, browser] = await Promise.all([startLoader(t, [], { config }), launchChromium(t)]);
  const lost = await openPage(browser, `${loader.url}/?world=atlantis`);
  await untilText(lost, "#notice", /Could not join.*atlantis/s);
  assert.equal(await lost.isVisible("#token"), false);

  const signed = [{ alg: "HS256" }, { sub: "ada", exp: Math.round(Date.now() / 1000) + 3600 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const demo = await openPage(browser, loader.url);
  await demo.fill("#token", `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`);
  await demo.press("#token", "Enter");
  await untilText(demo, "#status", "online");

  await lost.route("**/nearmesh.js", (route) => route.abort());
  await lost.reload();
  await untilText(lost, "#notice", /Could not join.*nearmesh\.js/s);
});

test("with no WebRTC path it says so, and the server carries its traffic", async (t) => {
  const [loader, browser] = await Promise.all([startLoader(t), launchChromium(t)]);
  // Allowing only relays, with none set up, leaves no candidate: the same as on a laptop that is offline.
  await browser.addInitScript(() => {
    globalThis.RTCPeerConnection = class extends RTCPeerConnection {
      constructor() {
        super({ iceTransportPolicy: "relay" });
      }
    };
  });
  await openPeer(browser, loader);
  const demo = await openPage(browser, loader.url);
  await untilText(demo, "#banner", "The server carries your traffic");
  await untilText(demo, "#neighbours li", "via the server");

  await loader.stop("SIGKILL");
  await untilText(demo, "#status", "reconnecting");
  await untilText(demo, "#banner", "lost touch");
});
