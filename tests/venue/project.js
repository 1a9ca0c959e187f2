// The venue as a user has it: in a folder of its own, with the packed tarball and the programs of its package.json.
import assert from "node:assert/strict";
import { cp, readFile } from "node:fs/promises";
import { basename, join } from "node:path";

import { consoleProblems, ROOT, start, startLoader } from "../browser/harness/index.js";
import { installPackage } from "../library/package.js";

const VENUE = join(ROOT, "examples/venue");

export async function installVenue(t) {
  const { dependencies, devDependencies } = JSON.parse(await readFile(join(VENUE, "package.json"), "utf8"));
  const folder = await installPackage(t, Object.keys({ ...dependencies, ...devDependencies }));
  await cp(VENUE, folder, { recursive: true, filter: (path) => !["node_modules", "dist"].includes(basename(path)) });
  const files = ["--config", join(folder, "nearmesh.toml"), "--store", join(folder, "nearmesh.db")];
  const loader = await startLoader(t, files);
  const options = { cwd: folder, env: { ...process.env, LOADER_URL: loader.url, NO_COLOR: "1" } };
  const tool = (name) => join(ROOT, "node_modules/.bin", name);

  return {
    folder,
    loader,
    async run(name, ...args) {
      const program = start(t, tool(name), args, options);
      assert.equal(await program.exited, 0, program.stdout + program.stderr);
    },
    /** Resolves to the URL of `vite dev` or `vite preview`. */
    async serve(command) {
      const vite = start(t, tool("vite"), [command, "--host", "127.0.0.1", "--port", 0], options);
      return (await vite.line(/http:\/\/\S+(?=\s)/))[0];
    },
    // The `tsx` program would start a second process, which a kill would leave behind.
    startGuide: () => start(t, process.execPath, ["--import", "tsx", "server/run-guide.ts"], options),
  };
}

/** A steady tone in place of the microphone, whose noise suppression would remove one. */
function humIntoMicrophone() {
  navigator.mediaDevices.getUserMedia = async () => {
    const context = new AudioContext();
    const tone = new OscillatorNode(context);
    tone.start();
    return tone.connect(context.createMediaStreamDestination()).stream;
  };
}

export async function logIn(page, name, password = "") {
  await page.getByLabel("Your name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.getByText("Come in").click();
}

export async function openVenue(browser, url) {
  const page = await browser.newPage();
  page.problems = consoleProblems(page);
  await page.addInitScript(humIntoMicrophone);
  await page.goto(url);
  return page;
}

export const figureOf = (page, name) => page.locator("figure", { hasText: name });

/** Clicks each point of the floor, in metres, and waits until the page's avatar has walked there. */
export async function walk(page, ...points) {
  const floor = await page.locator(".floor").boundingBox();
  const metre = floor.width / 28;
  for (const [x, y] of points) {
    const goal = { x: floor.x + x * metre, y: floor.y + y * metre };
    await page.mouse.click(goal.x, goal.y);
    await page.waitForFunction((goal) => {
      const { x, y, width, height } = document.querySelector("[data-me=true]").getBoundingClientRect();
      return Math.hypot(x + width / 2 - goal.x, y + height / 2 - goal.y) < 3;
    }, goal);
  }
}

export async function write(page, text, button = "Say") {
  await page.getByLabel("Your line").fill(text);
  await page.getByRole("button", { name: button }).click();
}
