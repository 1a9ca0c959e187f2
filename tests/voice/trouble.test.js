// What goes wrong in a page, and what else a call can carry.
/* global rig */
import assert from "node:assert/strict";
import { test } from "node:test";

import { launchChromium, sleep, until } from "../browser/harness/index.js";
import { LAUNCHERS } from "./browsers.js";
import { callsOf, logOf, openTalker, sentBy, startSite, untilCutOff, untilHeard, untilSilent } from "./talkers.js";

const [HERE, BESIDE] = [50, 52].map((x) => ({ x, y: 50 }));

const untilError = (page, code) =>
  until(`it says "${code}"`, async () => (await logOf(page, "error")).some((error) => error.code === code));

const untilSpeaking = (page, speaking) =>
  until(`speaking is ${speaking}`, async () => (await logOf(page, "speaking")).at(-1)?.speaking === speaking);

for (const [code, args] of [
  ["microphone-refused", ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream=deny"]],
  ["microphone-missing", ["--use-fake-ui-for-media-stream", "--alsa-input-device=none"]],
]) {
  test(`after "${code}" a page still listens`, async (t) => {
    const [site, env] = [await startSite(t), { ...process.env, PULSE_SERVER: "unix:/nonexistent" }];
    const browser = await launchChromium(t, { args: ["--autoplay-policy=no-user-gesture-required", ...args], env });
    const listener = await openTalker(t, browser, site, HERE, {});
    await untilError(listener, code);
    await untilHeard(listener, await openTalker(t, browser, site, BESIDE, { tone: 500 }));
    assert.equal(await listener.evaluate(() => rig.voice.stream), null);
  });
}

test("a page that may not play yet says so, and plays after a click", async (t) => {
  const site = await startSite(t);
  const speaker = await openTalker(t, await LAUNCHERS.Chromium(t), site, BESIDE, { tone: 500 });
  const strict = await launchChromium(t, { args: ["--autoplay-policy=document-user-activation-required"] });
  // Whatever Playwright evaluates counts as a gesture, so this page runs by itself.
  const page = await strict.newPage();
  const said = [];
  page.on("console", (message) => said.push(message.text()));
  await page.addInitScript(
    async (options) => {
      const [{ join }, { startVoice }] = [
        await import(`${options.server}/nearmesh.js`),
        await import("/voice/index.js"),
      ];
      const voice = await startVoice(await join(options), { stream: null });
      voice.on("error", ({ code }) => console.log(code));
      voice.on("playing", () => console.log("playing"));
      voice.on("speaking", ({ id }) => console.log(id));
    },
    { server: site.url, position: HERE },
  );
  await page.goto(site.pageUrl);
  await until("it says so", () => said.includes("autoplay"));
  assert.ok(!said.includes("playing"));
  await page.mouse.click(10, 10);
  await until("it hears the speaker", () => said.includes("playing") && said.includes(speaker.id));
});

test("two pages in a call", async (t) => {
  const [site, browser] = [await startSite(t), await LAUNCHERS.Chromium(t)];
  const ada = await openTalker(t, browser, site, HERE, { tone: 500 });
  const bob = await openTalker(t, browser, site, BESIDE, { stream: null });
  const packetsIn2s = async () => {
    const before = await sentBy(ada);
    await sleep(2000);
    return (await sentBy(ada)).audioPackets - before.audioPackets;
  };
  await untilHeard(bob, ada);
  await untilSpeaking(bob, true);

  await t.test("send few packets during silence", async () => {
    await ada.evaluate(() => (rig.volume.gain.value = 0));
    await untilSpeaking(bob, false);
    await until("a fifth as many are sent as in speech", async () => (await packetsIn2s()) < 20);
    await ada.evaluate(() => (rig.volume.gain.value = 0.3));
    await untilHeard(bob, ada);
  });

  await t.test("send no audio while muted", async () => {
    await ada.evaluate(() => (rig.voice.muted = true));
    await untilSilent(bob, ada);
    assert.equal(await packetsIn2s(), 0);
    await ada.evaluate(() => (rig.voice.muted = false));
    await untilHeard(bob, ada);
  });

  await t.test("hear a voice change sides as the listener turns", async () => {
    await untilHeard(bob, ada, "on the left", ({ left, right }) => left > 3 * right);
    await bob.evaluate(() => rig.voice.face(me.world.up === "y" ? { x: 0, y: 0, z: 1 } : { x: 0, y: -1 }));
    await untilHeard(bob, ada, "on the right", ({ left, right }) => right > 3 * left);
  });

  await t.test("learn of a microphone that is unplugged, and go on with another", async () => {
    await ada.evaluate(() => rig.voice.stream.getAudioTracks()[0].stop());
    await untilError(ada, "microphone-lost");
    await untilCutOff(ada, bob);
    await ada.evaluate(() => rig.voice.setStream(rig.tone(500)));
    await untilHeard(bob, ada);
  });

  await t.test("carry a stream's video", async () => {
    await ada.evaluate(() => {
      const pen = document.createElement("canvas").getContext("2d");
      setInterval(() => Object.assign(pen, { fillStyle: "red" }).fillRect(0, 0, 300, 150), 100);
      const tracks = [...rig.voice.stream.getTracks(), ...pen.canvas.captureStream().getTracks()];
      return rig.voice.setStream(new MediaStream(tracks));
    });
    await bob.waitForFunction(() => rig.voice.calls()[0]?.stream.getVideoTracks().length);
    const [red, green] = await bob.evaluate(async () => {
      const video = Object.assign(document.createElement("video"), { muted: true });
      video.srcObject = rig.voice.calls()[0].stream;
      await video.play();
      await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
      const pen = document.createElement("canvas").getContext("2d");
      pen.drawImage(video, 0, 0);
      return [...pen.getImageData(5, 5, 1, 1).data];
    });
    assert.ok(red > 200 && green < 60, `${red}, ${green}`);
    await untilHeard(bob, ada);
  });

  await t.test("go on with the loader down, and hang up when one leaves", async () => {
    await site.stop("SIGKILL");
    await bob.evaluate(() => rig.voice.stop());
    await until("the other end hangs up", async () => (await callsOf(ada)).length === 0);
    await bob.evaluate(() => rig.start({ stream: null }));
    await untilHeard(bob, ada);
    await ada.evaluate(() => me.leave());
    await untilCutOff(ada, bob);
    assert.equal((await logOf(ada, "call")).length, (await logOf(ada, "hangup")).length);
  });
});
