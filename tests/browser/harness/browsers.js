import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

import { start } from "./processes.js";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

function findProgram(variable, names) {
  const onPath = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find(existsSync);
  if (!found) throw new Error(`None of ${names.join(", ")} is on PATH. Install one, or set ${variable} to its path.`);
  return found;
}

const chromiumPath = () => findProgram("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);

/**
 * Headless Chromium, as a Playwright browser context made with `options`. Its ICE and mDNS settings are the defaults.
 * `wrap` turns its path into that of a program to start in its place.
 */
export async function launchChromium(t, { args = [], env, ignoreDefaultArgs, wrap = (path) => path, ...options } = {}) {
  const browser = await chromium.launch({
    executablePath: await wrap(chromiumPath()),
    args: [...QUIET, "--disable-gpu", ...args],
    env,
    ignoreDefaultArgs,
  });
  t.after(() => browser.close());
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  return context;
}

/** Chromium in a window under Xvfb, as a Puppeteer browser. It hides and throttles background tabs, as a user's does. */
export async function launchHeadedChromium(t) {
  let browser = null;
  t.after(() => browser?.close());
  const screen = start(t, "Xvfb", ["-displayfd", 1, "-screen", 0, "1280x800x24", "-nolisten", "tcp"]);
  const [display] = await screen.line(/\d+(?=\n)/);
  browser = await puppeteer.launch({
    executablePath: chromiumPath(),
    headless: false,
    timeout: 90_000,
    env: { ...process.env, DISPLAY: `:${display}` },
    args: [...QUIET, "--disable-gpu", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])],
    ignoreDefaultArgs: [
      "--disable-background-timer-throttling",
      "--disable-backgrounding-occluded-windows",
      "--disable-renderer-backgrounding",
    ],
  });
  return browser;
}

/** Headless Firefox, as a Puppeteer browser launched with `options`. `wrap` is as for Chromium. */
export async function launchFirefox(t, { wrap = (path) => path, ...options } = {}) {
  const browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: await wrap(findProgram("FIREFOX", ["firefox-esr", "firefox"])),
    timeout: 90_000,
    ...options,
  });
  t.after(() => browser.close());
  return browser;
}

/** A list that collects the page's uncaught errors, and the errors and warnings on its console, from now on. */
export function consoleProblems(page) {
  const problems = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("console", (message) => {
    if (/error|warn/.test(message.type())) problems.push(message.text());
  });
  return problems;
}
