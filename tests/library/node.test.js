// The npm package in Node, against a real loader.
import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";

import {
  at,
  launchChromium,
  launchFirefox,
  nearbyIds,
  openPeer,
  ROOT,
  start,
  startLoader,
  until,
} from "../browser/harness/index.js";
import { deploy } from "../network/deployment.js";
import { installPackage } from "./package.js";

async function projectWith(t, others) {
  const project = await installPackage(t, others);
  await cp(join(ROOT, "tests/library/consumer/echo.js"), join(project, "echo.js"));
  return project;
}

const runEcho = (t, cwd, options) => start(t, "node", ["echo.js", JSON.stringify(options)], { cwd, stdio: "pipe" });

async function startEcho(t, project, loader, options = at(20)) {
  const echo = runEcho(t, project, { server: loader.url, ...options });
  [, echo.id] = await echo.line(/joined as (\w+)/);
  return echo;
}

/** Waits until the script has an open link to `id`: a WebRTC one, or one through the loader. */
function untilLinked(echo, id, { viaLoader }) {
  return until(`the script has a link ${viaLoader ? "through the loader" : "of its own"}`, () => {
    echo.child.stdin.write("links\n");
    const links = JSON.parse(echo.stdout.match(/^\[.*\]$/gm)?.at(-1) ?? "[]");
    return links.some((link) => link.peer === id && link.viaLoader === viaLoader);
  });
}

async function assertEchoes(tab, echo) {
  await until("the tab sees the script", async () => (await nearbyIds(tab)).includes(echo.id));
  const isWhole = await tab.evaluate(async (id) => {
    const sent = Uint8Array.from({ length: 100_000 }, (_, index) => index % 251);
    const answer = new Promise((resolve) => me.on("message", resolve));
    await me.send(id, sent);
    return String((await answer).data) === String(sent);
  }, echo.id);
  assert.ok(isWhole);
}

async function assertEndsByItself(echo) {
  echo.child.stdin.end();
  await until("the script has ended", () => echo.child.exitCode !== null || echo.child.signalCode, { timeout: 20_000 });
  assert.equal(await echo.exited, 0, echo.stderr);
}

/** Either may dial, going by who comes first. */
async function meet(t, project, browser, first) {
  const loader = await startLoader(t);
  const early = first === "script" ? await startEcho(t, project, loader) : undefined;
  const tab = await openPeer(browser, loader, at(22));
  t.after(() => tab.close());
  return { tab, echo: early ?? (await startEcho(t, project, loader)) };
}

test("a Node script", async (t) => {
  const [project, bareProject] = [await projectWith(t, ["node-datachannel"]), await projectWith(t, [])];
  const browsers = { Chromium: await launchChromium(t), Firefox: await launchFirefox(t) };

  for (const first of ["script", "tab"]) {
    for (const [name, browser] of Object.entries(browsers)) {
      await t.test(`links directly to ${name}, with the ${first} there first, and ends after leaving`, async (t) => {
        const { tab, echo } = await meet(t, project, browser, first);
        await untilLinked(echo, tab.id, { viaLoader: false });
        await assertEchoes(tab, echo);
        await assertEndsByItself(echo);
        await until("it is gone", async () => (await nearbyIds(tab)).length === 0);
        assert.equal(echo.stderr, "");
      });
    }

    await t.test(`goes through the loader without node-datachannel, with the ${first} there first`, async (t) => {
      const { tab, echo } = await meet(t, bareProject, browsers.Chromium, first);
      await untilLinked(echo, tab.id, { viaLoader: true });
      await assertEchoes(tab, echo);
      await assertEndsByItself(echo);
      assert.match(echo.stderr, /all traffic goes through the loader/);
    });
  }

  await t.test("links to another, and both end although the loader is frozen", async (t) => {
    const loader = await startLoader(t);
    const [one, other] = [await startEcho(t, project, loader), await startEcho(t, project, loader)];
    await untilLinked(one, other.id, { viaLoader: false });
    loader.child.kill("SIGSTOP");
    await Promise.all([one, other].map(assertEndsByItself));
  });

  await t.test("gets an allocation from the world's TURN server", async (t) => {
    const site = await deploy(t, "10.9.0.1");
    const coturn = await site.startCoturn();
    const loader = await startLoader(t, [], { config: await site.text("nearmesh.toml") });
    await Promise.all([startEcho(t, project, loader), startEcho(t, project, loader)]);
    await until("both ends have one", async () => (await coturn.allocations()).length >= 2);
  });

  await t.test("is told why it cannot join, and ends", async (t) => {
    const [stopped, baseline] = [await startLoader(t), await startLoader(t, ["--method", "von"])];
    await stopped.stop();
    for (const [server, expected] of [
      [stopped.url, /^unreachable: .*ECONNREFUSED/],
      [`${baseline.url}/elsewhere`, /^unreachable: .*404/],
      [baseline.url, /^refused: .*leaves out the method von/],
      ["/relative", /^bad-argument: .*not the URL of a loader/],
    ]) {
      const echo = runEcho(t, project, { server });
      await echo.line(expected);
      assert.equal(await echo.exited, 0, echo.stderr);
    }
  });
});
