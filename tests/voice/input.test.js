// Bad input, from the application and from other peers. None of this needs a browser.
import assert from "node:assert/strict";
import { test } from "node:test";

import { startVoice } from "../../peer-wasm/js/voice/index.js";
import { readMessage } from "../../peer-wasm/js/voice/protocol.js";
import { isUsableCandidate, restrictDescription } from "../../peer-wasm/js/voice/sdp.js";
import { Crowd } from "./crowd.js";

const profile = { session: 1, range: 10, audio: true, video: false };
const AUDIO = "m=audio 9 UDP/TLS/RTP/SAVPF 111\r\na=rtpmap:111 opus/48000/2\r\n";
const VIDEO = "m=video 9 UDP/TLS/RTP/SAVPF 96\r\n";

test("the module loads on a server, where startVoice checks its arguments and then says that it needs a page", async () => {
  const me = { nearby: () => [] };
  await assert.rejects(startVoice(me), { code: "unsupported" });
  await assert.rejects(startVoice(Promise.resolve(me)), { code: "bad-argument", name: "TypeError" });
  for (const options of [
    { range: 0 },
    { range: NaN },
    { maxCalls: 1.5 },
    { maxCalls: 33 },
    { hears: 1 },
    { stream: 1 },
  ]) {
    await assert.rejects(startVoice(me, options), { code: "bad-argument", message: RegExp(Object.keys(options)[0]) });
  }
});

test("malformed and oversized messages are not read", () => {
  const messages = [
    ...[null, 7, "hello", [], new Uint8Array(9), { type: "later", call: 1 }, { type: "yes", call: "1" }],
    ...[undefined, { ...profile, range: -1 }, { ...profile, range: "9" }].map((profile) => ({
      type: "hello",
      profile,
    })),
    { type: "ask", call: 1 },
    { type: "signal", call: 1, description: "x".repeat(32 * 1024 + 1) },
    { type: "signal", call: 1, candidate: "x".repeat(513) },
    { type: "signal", call: 1, candidate: { length: 1 } },
  ];
  for (const message of messages) assert.equal(readMessage(message), undefined);
  assert.deepEqual(readMessage({ type: "no", call: 1, more: 2 }), { type: "no", call: 1 });
});

test("answers and signals that nobody asked for open no connection, nor does an ask from beyond the range", () => {
  const crowd = new Crowd();
  const [own, near, far] = [crowd.add(0, 0, { range: 5 }), ...[1, 7].map((x) => crowd.add(x, 0, { voice: false }))];
  crowd.run(500);
  for (const type of ["yes", "signal", "bye", "no"]) crowd.send(near, own, { type, call: 1, description: "v=0" });
  crowd.send(far, own, { type: "ask", call: 1, profile, claim: true });
  crowd.run(2000);
  assert.equal(own.counts.opened, 0);
});

test("a peer that asks without end gets few calls and few answers, and others still get theirs", () => {
  const crowd = new Crowd();
  const [own, pest] = [crowd.add(0, 0), crowd.add(1, 0, { voice: false })];
  let call = 0;
  const pester = () =>
    crowd.send(pest, own, { type: "ask", call: ++call, profile: { ...profile, session: call }, claim: true });
  crowd.run(60_000, () => Array.from({ length: 10 }, pester));
  assert.ok(own.counts.opened <= 8 + 60 / 5, `${own.counts.opened} calls`);
  assert.ok(own.counts.sent < 800 && call === 12_000, `${own.counts.sent} answers`);
  const friend = crowd.add(2, 0);
  crowd.run(2000, pester);
  assert.ok(crowd.inCall(own, friend));
});

test("a description may hold only what was agreed, and cannot raise what this end sends", () => {
  const greedy = `v=0\r\n${AUDIO}a=fmtp:111 stereo=1;maxaveragebitrate=510000\r\na=ptime:3\na=candidate:1 1 udp\r\n`;
  const terms = "a=fmtp:111 usedtx=1;useinbandfec=1;stereo=0;maxaveragebitrate=24000\r\n";
  assert.equal(restrictDescription(greedy, false), `v=0\r\n${AUDIO}${terms}`);
  assert.equal(restrictDescription(greedy + VIDEO, true), `v=0\r\n${AUDIO}${terms}${VIDEO}`);
  for (const sections of [
    "",
    AUDIO + AUDIO,
    AUDIO + VIDEO,
    `${AUDIO}m=application 9\n`,
    AUDIO.replace("opus", "PCMU"),
  ]) {
    assert.throws(() => restrictDescription(`v=0\r\n${sections}`, false), /not that of a call/);
  }
  const candidate = "candidate:1 1 UDP 2122260223 10.9.0.1 50000 typ host";
  assert.deepEqual([candidate, candidate.replace("UDP", "tcp"), `${candidate}\r\na=x`].map(isUsableCandidate), [
    true,
    false,
    false,
  ]);
});
