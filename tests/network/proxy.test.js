// The loader behind deploy/nginx.conf: TLS, a sub-path, and nginx's limit of 60 s on an idle WebSocket.
import assert from "node:assert/strict";
import { test } from "node:test";

import {
  consoleProblems,
  launchChromium,
  nearbyIds,
  openApiPage,
  openPeer,
  sleep,
  startLoader,
  startSwarm,
  until,
} from "../browser/harness/index.js";
import { deploy } from "./deployment.js";

const IDLE_LIMIT_MS = 60_000;
/** For so long a new peer pings more often than it does at rest. */
const SETTLING_MS = 8000;
const PING_BYTES = 12;

test("behind nginx", async (t) => {
  const site = await deploy(t, "127.0.0.1");
  const config = `${await site.text("nearmesh.toml")}\n[worlds.quiet]\nmonitor = false\n`;
  await startLoader(t, [], { listen: "127.0.0.1:8080", config });
  const nginx = await site.startNginx();
  const proxy = { url: "https://127.0.0.1/mesh", pageUrl: "https://127.0.0.1/mesh/healthz" };
  const browser = await launchChromium(t, { ignoreHTTPSErrors: true });

  // With monitoring off, a peer has nothing to tell the loader. This one idles while the other tests run.
  const idler = await openApiPage(browser, proxy);
  const sockets = [];
  const frames = [];
  idler.on("websocket", (socket) => sockets.push(socket.on("framesent", ({ payload }) => frames.push(payload))));
  await idler.evaluate(async (server) => {
    globalThis.me = await nearmesh.join({ server, world: "quiet" });
    me.move({ x: 7, y: 7 });
  }, proxy.url);
  const idled = sleep(SETTLING_MS + IDLE_LIMIT_MS);

  await t.test("a tab and a native peer meet over TLS", async (t) => {
    const env = { ...process.env, SSL_CERT_FILE: site.certificate };
    await startSwarm(t, proxy, [], { standing: [{ x: 5, y: 5 }], env });
    const tab = await openPeer(browser, proxy, { position: { x: 6, y: 6 } });
    t.after(() => tab.close());
    await until("they are linked", async () => (await nearbyIds(tab, { direct: true })).length === 1);
  });

  await t.test("the demo and the dashboard ask for nothing outside the sub-path", async (t) => {
    const visits = { "": "/mesh/ws", [`/dashboard/#token=${site.adminToken}`]: "/mesh/api/worlds/main/live" };
    for (const [path, goal] of Object.entries(visits)) {
      const page = await browser.newPage();
      t.after(() => page.close());
      const [problems, paths] = [consoleProblems(page), []];
      const note = (url) => url.startsWith("blob:") || url.startsWith("data:") || paths.push(new URL(url).pathname);
      page.on("response", (response) => response.ok() && note(response.url()));
      page.on("websocket", (socket) => socket.on("framereceived", () => note(socket.url())));
      await page.goto(proxy.url + path);
      await until(`${goal} answers`, () => paths.includes(goal));
      assert.deepEqual(
        problems.filter((problem) => !problem.includes("401")),
        [],
      );
      await page.close();
    }
  });

  await t.test("the figures need the admin token", async () => {
    const status = async (path, headers) => (await browser.request.get(proxy.url + path, { headers })).status();
    for (const path of ["/dashboard", "/metrics", "/api/worlds/main"]) {
      assert.equal(await status(path), 401);
      assert.equal(await status(path, { authorization: `Bearer ${site.adminToken}` }), 200);
    }
  });

  await t.test("an idle peer keeps its socket, and with monitoring off sends only pings", async () => {
    await idled;
    assert.equal(sockets.length, 1);
    assert.ok(!sockets[0].isClosed());
    const [, , ...afterJoining] = frames;
    assert.ok(afterJoining.length >= 6);
    assert.ok(afterJoining.every((frame) => frame.length <= PING_BYTES));
  });

  await t.test("a peer whose socket the proxy cuts comes back, and newcomers find it", async () => {
    await nginx.stop("SIGKILL");
    await site.startNginx();
    const newcomer = await openPeer(browser, proxy, { world: "quiet", position: { x: 8, y: 8 } });
    const id = await idler.evaluate(() => me.id);
    await until("the newcomer sees it", async () => (await nearbyIds(newcomer)).includes(id));
  });
});
