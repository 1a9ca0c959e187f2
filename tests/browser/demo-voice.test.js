import assert from "node:assert/strict";
import { test } from "node:test";

import { launchChromium, openPage, startLoader } from "./harness/index.js";

test("the demo's microphone lights a speaker's name in the tab beside it", async (t) => {
  const args = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  const [loader, browser] = await Promise.all([startLoader(t, ["--size", 5]), launchChromium(t, { args })]);
  const [ada, bob] = [await openPage(browser, loader.url), await openPage(browser, loader.url)];
  for (const page of [ada, bob]) await page.locator("#neighbours li").waitFor();
  await ada.fill("#name", "<b>Ada</b>");
  await bob.click("#name");

  const microphone = ada.getByRole("button", { name: "Microphone" });
  await microphone.click();
  await bob.locator("#in-earshot .good", { hasText: "<b>Ada</b>" }).waitFor();
  assert.equal(await microphone.getAttribute("aria-pressed"), "true");

  await microphone.click();
  await bob.locator("#voice-hint").waitFor();
  assert.equal(await microphone.getAttribute("aria-pressed"), "false");
  assert.deepEqual([...ada.problems, ...bob.problems], []);
});
