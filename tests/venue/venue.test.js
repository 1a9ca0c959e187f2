import assert from "node:assert/strict";
import { cp, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";

import { launchChromium, ROOT, until } from "../browser/harness/index.js";
import { figureOf, installVenue, logIn, openVenue, walk, write } from "./project.js";

const SECRETS = /the-venue-example|open sesame/;
const shows = (page, text) => page.getByText(text).waitFor();

test("the venue, from the packed tarball", async (t) => {
  const venue = await installVenue(t);
  const admin = { authorization: "Bearer the-venue-example-admin-token" };
  const peers = async () => (await fetch(`${venue.loader.url}/api/worlds/venue/peers`, { headers: admin })).json();

  await t.test("has sound types, as has the package, and passes its unit tests", async () => {
    const filter = (path) => !path.endsWith(".json");
    await cp(join(ROOT, "tests/types"), join(venue.folder, "types"), { recursive: true, filter });
    await venue.run("tsc");
    await venue.run("vitest", "run");
  });

  const url = await venue.serve("dev");
  const post = (route, fields) => fetch(`${url}api/${route}`, { method: "POST", body: new URLSearchParams(fields) });
  const guide = venue.startGuide();
  await guide.line(/in the lobby/);
  const browser = await launchChromium(t, { viewport: { width: 1000, height: 560 } });
  const [ada, grace] = [await openVenue(browser, url), await openVenue(browser, url)];

  await t.test("lets a guest and the host in, and the guide greets them", async () => {
    await logIn(ada, "Ada", "a guess");
    await shows(ada, "That is not the host's password.");
    assert.match(ada.problems.splice(0).join(), /403/);
    await logIn(ada, "Ada", "open sesame");
    await logIn(grace, "Grace");
    for (const page of [ada, grace]) await Promise.all([shows(page, "Welcome!"), shows(page, "Online: 3")]);
    await figureOf(grace, "Ada host").waitFor();
  });

  await t.test("carries voice and chat within a room, and not through a wall", async () => {
    await walk(ada, [9, 4]);
    await walk(grace, [8, 6.5]);
    await grace.getByRole("button", { name: "Microphone" }).click();
    await figureOf(ada, "Grace").and(ada.locator("[data-speaking=true][data-microphone=true]")).waitFor();
    await write(grace, "<i>hello</i>");
    await shows(ada, "Grace <i>hello</i>");

    await walk(grace, [11.5, 6.5], [11, 4]);
    for (const page of [ada, grace]) await shows(page, "In earshot: 0");
    await write(grace, "a secret");
    await write(ada, "where is Grace?");
    await shows(ada, "Grace is in the Stage.");

    await walk(ada, [9, 6.5], [12, 6.5]);
    await shows(ada, "In earshot: 1");
    await write(grace, "there you are");
    await shows(ada, "there you are");
    assert.equal(await ada.getByText("a secret").count(), 0);
  });

  await t.test("keeps its peer and its chat through a hot reload", async () => {
    const before = await peers();
    async function edit(name, text, replacement) {
      const file = join(venue.folder, "web", name);
      await writeFile(file, (await readFile(file, "utf8")).replace(text, replacement));
    }
    await edit("App.tsx", "</World>", "<p>Edited</p></World>");
    await shows(ada, "Edited");
    await edit("Venue.tsx", "In earshot", "Heard");
    await shows(ada, "Heard:");
    await write(grace, "still here");
    await Promise.all([shows(ada, "still here"), shows(ada, "there you are")]);
    assert.deepEqual(await peers(), before);
  });

  await t.test("lets only the host kick", async () => {
    await write(grace, "Back at five", "Pin as a note");
    await shows(ada, "Back at five");
    const { id } = (await peers()).find(({ subject }) => subject === "Ada");
    const tokenOf = async (fields) => (await (await post("login", fields)).json()).token;
    assert.equal((await post("kick", { id, token: await tokenOf({ name: "Eve" }) })).status, 403);
    assert.equal((await post("kick", { id })).status, 403);
    const token = await tokenOf({ name: "Ada", password: "open sesame" });
    assert.equal((await post("kick", { id: "../bans/Eve", token })).status, 400);

    await ada.getByLabel("Kick Grace").click();
    await shows(grace, "The host has shown you out.");
    await figureOf(ada, "Grace").waitFor({ state: "detached" });
    assert.deepEqual([...ada.problems, ...grace.problems], []);
    await Promise.all([ada.close(), grace.close()]);
  });

  await t.test("serves no secret from the development server", async () => {
    for (const file of ["nearmesh.toml", "server/settings.ts"]) {
      for (const path of [file, `@fs${venue.folder}/${file}`, `@fs${venue.folder}/${file}?raw`]) {
        assert.doesNotMatch(await (await fetch(url + path)).text(), SECRETS, path);
      }
    }
  });

  await t.test("runs as Vite builds it, with no secret in the build and the note still there", async () => {
    await venue.run("vite", "build");
    const assets = join(venue.folder, "web/dist/assets");
    for (const name of await readdir(assets)) assert.doesNotMatch(await readFile(join(assets, name), "utf8"), SECRETS);
    const alan = await openVenue(browser, await venue.serve("preview"));
    await logIn(alan, "Alan");
    await Promise.all([shows(alan, "Welcome!"), shows(alan, "Back at five")]);
    assert.deepEqual(alan.problems, []);
  });

  await t.test("has a guide that leaves on Ctrl-C", async () => {
    assert.equal(await guide.stop(), 0);
    await until("it is gone", async () => (await peers()).every(({ subject }) => subject !== "Guide"));
  });
});
