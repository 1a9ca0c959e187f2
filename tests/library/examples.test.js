import assert from "node:assert/strict";
import { once } from "node:events";
import { cp, readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";

import * as vite from "vite";

import {
  consoleProblems,
  launchChromium,
  openPeer,
  ROOT,
  scratchFolder,
  start,
  startLoader,
  until,
} from "../browser/harness/index.js";
import { installPackage, run, tarball } from "./package.js";
import { example } from "./paths.js";

async function visit(browser, url) {
  const page = await browser.newPage();
  page.problems = consoleProblems(page);
  await page.goto(url);
  return page;
}

const firstNearby = (page) => page.evaluate(() => me.nearby()[0]);

test("the small page, opened from disk, moves its avatar and draws its neighbour", async (t) => {
  const [loader, browser, folder] = await Promise.all([startLoader(t), launchChromium(t), scratchFolder(t)]);
  const html = await readFile(join(ROOT, "examples/page.html"), "utf8");
  await writeFile(join(folder, "page.html"), html.replaceAll("http://127.0.0.1:8080", loader.url));
  const watcher = await openPeer(browser, loader, { position: { x: 2, y: 2 } });
  const page = await visit(browser, pathToFileURL(join(folder, "page.html")).href);
  await until("the page has joined", () => firstNearby(watcher));
  await page.hover("canvas", { position: { x: 280, y: 120 } });
  await until(
    "its avatar follows the pointer",
    async () => Math.abs((await firstNearby(watcher)).position.x - 7) < 0.1,
  );
  const inked = () => document.querySelector("canvas").getContext("2d").getImageData(84, 84, 1, 1).data[3] > 0;
  await until("it draws the watcher", () => page.evaluate(inked));
  assert.deepEqual(page.problems, []);
});

test("the bot greets a tab, echoes it and leaves on Ctrl-C", async (t) => {
  const [loader, browser] = await Promise.all([startLoader(t), launchChromium(t)]);
  const tab = await openPeer(browser, loader, { position: { x: 100, y: 100 } });
  const bot = start(t, example("bot"), [loader.url]);
  const [, id] = await bot.line(/joined as (\w{12})/);
  const heard = () => tab.evaluate(() => events.filter(({ type }) => type === "message").map(({ value }) => value));
  await until("it greets", async () => (await heard()).length === 1);
  await until("its state is there", async () => (await firstNearby(tab))?.state?.name === "Echo");
  await tab.evaluate((id) => me.send(id, { echo: [1] }), id);
  await until("it echoes", async () => (await heard()).length === 2);
  assert.deepEqual(
    await heard(),
    ["Hello!", { echo: [1] }].map((data) => ({ from: id, data })),
  );
  assert.equal(await bot.stop(), 0);
  await until("it is gone", async () => !(await firstNearby(tab)));
});

test("the npm package", async (t) => {
  const project = await installPackage(t, ["three", "@types/three"]);
  await cp(join(ROOT, "examples/three"), project, {
    recursive: true,
    filter: (path) => !path.endsWith("node_modules"),
  });
  const module = await readFile(join(project, "node_modules/nearmesh/dist/nearmesh.js"));
  const loader = await startLoader(t, ["--config", join(project, "nearmesh.toml")]);
  const browser = await launchChromium(t, {
    args: ["--enable-unsafe-swiftshader"],
    viewport: { width: 320, height: 240 },
  });
  const watcher = await openPeer(browser, loader, { world: "plaza", position: { x: 0, z: 0 }, aoi: 50 });

  async function walksInThreeWorld(server) {
    t.after(() => server.close());
    const page = await visit(browser, `${server.resolvedUrls.local[0]}?server=${loader.url}`);
    await page.getByText("1 nearby").waitFor();
    await until("its state is there", async () => typeof (await firstNearby(watcher))?.state?.hue === "number");
    const { position } = await firstNearby(watcher);
    await page.keyboard.down("ArrowUp");
    await until("it walks", async () => (await firstNearby(watcher)).position.z > position.z + 0.5);
    assert.deepEqual(
      page.problems.filter((problem) => !/GL|GPU/.test(problem)),
      [],
    );
    await page.close();
    await until("it is gone", async () => !(await firstNearby(watcher)));
  }
  const settings = { root: project, logLevel: "error", server: { host: "127.0.0.1" } };

  await t.test("is at most 250 KB gzipped", async () => {
    const size = gzipSync(module).length;
    t.diagnostic(`${size} bytes`);
    assert.ok(size <= 250_000, `${size} bytes`);
  });

  await t.test("holds the licence, and is packed with no program but Cargo", async () => {
    const installed = (name) => readFile(join(project, "node_modules/nearmesh", name), "utf8");
    assert.equal(await installed("LICENSE"), await readFile(join(ROOT, "LICENSE"), "utf8"));
    assert.match(JSON.parse(await installed("package.json")).scripts.prepack, /^cargo [\w -]+$/);
  });

  await t.test("passes publint and are-the-types-wrong", async () => {
    const [packed, program] = [await tarball(t), (name) => join(ROOT, "node_modules/.bin", name)];
    await run(t, project, program("publint"), "run", "--strict", packed);
    await run(t, project, program("attw"), "--profile", "esm-only", "--no-definitely-typed", packed);
  });

  await t.test("has types that fit the three.js example", async () => {
    const flags = ["--noEmit", "--strict", "--allowJs", "--checkJs", "--skipLibCheck", "--module", "nodenext"];
    await run(t, project, join(ROOT, "node_modules/.bin/tsc"), ...flags, "main.js");
  });

  await t.test("runs the three.js example on Vite's development server", async () => {
    await walksInThreeWorld(await (await vite.createServer(settings)).listen());
  });

  await t.test("runs it as Vite builds it", async () => {
    await vite.build(settings);
    await walksInThreeWorld(await vite.preview(settings));
  });

  await t.test("works from a script tag", async () => {
    const html = `<script type="module">import { join } from "./nearmesh.js";
      join({ server: "${loader.url}", world: "plaza", position: { x: 3, z: 4 } });</script>`;
    const server = createServer(({ url }, response) => {
      const [type, body] = url === "/nearmesh.js" ? ["text/javascript", module] : ["text/html", html];
      response.writeHead(200, { "content-type": type, connection: "close" }).end(body);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const page = await visit(browser, `http://127.0.0.1:${server.address().port}/`);
    assert.deepEqual((await until("it has joined", () => firstNearby(watcher))).position, { x: 3, y: 0, z: 4 });
    assert.deepEqual(page.problems, []);
  });
});
