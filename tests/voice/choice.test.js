// The choice of calls, in a seeded simulation.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Crowd, millAndStand } from "./crowd.js";

const partnersOf = (crowd, member) =>
  crowd.members.filter((other) => crowd.inCall(member, other)).map(({ index }) => index);
const opened = (crowd) => crowd.members.reduce((sum, { counts }) => sum + counts.opened, 0);

function assertAgreed({ members }) {
  const byId = new Map(members.map((member) => [member.id, member]));
  for (const { id, calls } of members) for (const other of calls.keys()) assert.ok(byId.get(other).calls.has(id));
}

test("200 avatars on one spot start few calls as they mill about, and reach their nearest once they stand", (t) => {
  const { crowd, milling, standing } = millAndStand({ seed: 1, radius: 5, speed: 1.4, pause: 10, seconds: 20 });
  t.diagnostic(JSON.stringify({ milling, standing }));
  assert.ok(milling.newCallsIn5s < 1 && milling.calls > 5);
  assert.ok(standing.withNearest >= 0.95);
  assert.ok(crowd.members.every(({ counts }) => counts.mostCalls <= 8));
});

test("a crowd that stands ends no more calls, with every call agreed by both ends, also on a single point", () => {
  for (const side of [6, 0]) {
    const crowd = new Crowd({ delay: [20, 600] });
    for (let count = 0; count < 40; count++) crowd.add(side * crowd.random(), side * crowd.random());
    crowd.run(40_000);
    const ended = () => opened(crowd) - crowd.members.reduce((sum, { calls }) => sum + calls.size, 0);
    const before = ended();
    crowd.run(25_000);
    assert.equal(ended(), before);
    assertAgreed(crowd);
    assert.ok(crowd.members.every(({ calls, counts }) => calls.size > 0 && counts.mostCalls <= 8));
  }
});

test("two who ask each other at once get one call", () => {
  for (let seed = 1; seed <= 30; seed++) {
    const crowd = new Crowd({ seed });
    const pair = [crowd.add(0, 0), crowd.add(3, 0)];
    crowd.run(2000);
    assert.ok(crowd.inCall(...pair));
    assert.equal(opened(crowd), 2);
  }
});

test("the nearest get the calls, whoever came first", () => {
  const crowd = new Crowd();
  const hub = crowd.add(0, 0, { maxCalls: 2 });
  for (const x of [6, 5, 4, 3]) {
    crowd.add(x, 0);
    crowd.run(1000);
  }
  crowd.run(8000);
  assert.deepEqual(partnersOf(crowd, hub), [3, 4]);
  assert.equal(hub.counts.mostCalls, 2);
});

test("one who stands beside a group that is full still gets a call with its nearest", () => {
  const crowd = new Crowd();
  for (let count = 0; count < 9; count++) crowd.add(count / 10, 0);
  crowd.run(10_000);
  const outsider = crowd.add(5, 0);
  crowd.run(5000);
  assert.ok(partnersOf(crowd, outsider).includes(8));
});

test("swaying at the edge of the shorter range makes one call, and stepping away ends it", () => {
  const crowd = new Crowd();
  const [, swayer] = [crowd.add(0, 0, { range: 5 }), crowd.add(6, 0)];
  crowd.run(3000);
  assert.equal(opened(crowd), 0);
  crowd.run(30_000, () => (swayer.position = { x: 5 + 0.4 * Math.sin(crowd.now / 500), y: 0, z: 0 }));
  assert.deepEqual([opened(crowd), swayer.calls.size], [2, 1]);
  swayer.position = { x: 6, y: 0, z: 0 };
  crowd.run(1000);
  assert.equal(swayer.calls.size, 0);
});

test("avatars with no voice take no slot and are seldom written to, and one that starts later is found", () => {
  const crowd = new Crowd();
  const talker = crowd.add(0, 0, { maxCalls: 1 });
  const mute = Array.from({ length: 12 }, (_, index) => crowd.add(1 + index / 10, 0, { voice: false }));
  const far = crowd.add(8, 0);
  crowd.run(2000);
  assert.ok(crowd.inCall(talker, far));
  crowd.run(300_000);
  assert.ok(mute.every(({ counts }) => counts.received <= 12));
  crowd.startVoice(mute[0]);
  crowd.run(3000);
  assert.ok(crowd.inCall(talker, mute[0]));
});

test("a one-sided wall keeps both ends from opening a connection, and costs few messages", () => {
  const crowd = new Crowd();
  const [inside, outside] = [crowd.add(0, 0), crowd.add(1, 0)];
  crowd.run(2000);
  inside.hears = () => false;
  crowd.run(120_000);
  assert.deepEqual([opened(crowd), inside.calls.size, outside.calls.size], [2, 0, 0]);
  assert.ok(outside.counts.sent < 25);
  inside.hears = () => true;
  crowd.run(1500);
  assert.ok(crowd.inCall(inside, outside));
});

test("a voice that starts anew without a goodbye is called anew", () => {
  const crowd = new Crowd();
  const pair = [crowd.add(0, 0), crowd.add(1, 0)];
  crowd.run(2000);
  crowd.startVoice(pair[1]);
  crowd.run(2000);
  assert.ok(crowd.inCall(...pair));
  assert.equal(opened(crowd), 4);
});

test("two who only listen have no call until one of them has something to send", () => {
  const crowd = new Crowd();
  const pair = [crowd.add(0, 0, { audio: false }), crowd.add(1, 0, { audio: false })];
  crowd.run(5000);
  assert.equal(opened(crowd), 0);
  pair[0].chooser.setProfile({ range: 10, audio: true, video: false });
  crowd.run(1500);
  assert.ok(crowd.inCall(...pair));
});

test("a pair with no path gives its slot to another, and both ends are told", () => {
  const crowd = new Crowd();
  const [hub, near] = [crowd.add(0, 0, { maxCalls: 1 }), crowd.add(1, 0, { range: 2 })];
  crowd.run(2000);
  const far = crowd.add(-5, 0);
  hub.chooser.handleBroken(crowd.now, near.id, true);
  crowd.run(2000);
  assert.ok(crowd.inCall(hub, far));
  assert.deepEqual([hub.counts.failed, near.counts.failed], [1, 1]);
});
