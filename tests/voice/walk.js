// What two tabs must hear of each other, whatever their browsers and their network.
/* global rig */
import assert from "node:assert/strict";

import { sleep, untilAllSeeEachOther } from "../browser/harness/index.js";
import { callsOf, logOf, LOUDNESS, openTalker, sentBy, untilCutOff, untilHeard } from "./talkers.js";

const RANGE = 7;
/** Longer than either end waits before it asks again. */
const RETRY_MS = 2000;

const isAbout =
  (share) =>
  ({ level }) =>
    Math.abs(level / (share * LOUDNESS) - 1) < 0.25;

/** Ada stands still and Bob walks. Both talk and both listen. Gives the kinds of candidate that their call used. */
export async function walkPast(t, site, browsers) {
  const ada = await openTalker(t, browsers[0], site, { x: 50, y: 50 }, { tone: 500, range: RANGE });
  const bob = await openTalker(t, browsers[1], site, { x: 59, y: 50 }, { tone: 1200, range: RANGE });
  const walkTo = (x) => bob.evaluate((x) => me.move({ x, y: 50 }), x);
  const untilBothHear = (...how) => Promise.all([untilHeard(ada, bob, ...how), untilHeard(bob, ada, ...how)]);
  const untilSides = (onTheLeft, onTheRight) =>
    Promise.all([
      untilHeard(onTheLeft, onTheRight, "on the right", ({ left, right }) => right > 0.05 && right > 3 * left),
      untilHeard(onTheRight, onTheLeft, "on the left", ({ left, right }) => left > 0.05 && left > 3 * right),
    ]);
  async function assertStaysCutOff() {
    await untilCutOff(ada, bob);
    const made = () => Promise.all([ada, bob].map((page) => page.evaluate(() => rig.connections.length)));
    const before = await made();
    await sleep(RETRY_MS);
    assert.deepEqual(await made(), before);
  }

  await untilAllSeeEachOther([ada, bob]);
  await untilCutOff(ada, bob);
  assert.deepEqual(await logOf(ada, "call"), []);

  await walkTo(52);
  await untilSides(ada, bob);
  await untilBothHear("at 5/6 of its loudness", isAbout(5 / 6));
  assert.deepEqual([await callsOf(ada), await callsOf(bob)], [[bob.id], [ada.id]]);
  const { routes } = await sentBy(ada);
  await walkTo(48);
  await untilSides(bob, ada);
  await walkTo(45);
  await untilBothHear("at 1/3 of its loudness", isAbout(1 / 3));

  await walkTo(41.5);
  await untilCutOff(ada, bob);
  await walkTo(48);
  await untilBothHear();

  // The wall and the block are each of one end only.
  await ada.evaluate((id) => rig.walled.push(id), bob.id);
  await assertStaysCutOff();
  await ada.evaluate(() => rig.walled.pop());
  await untilBothHear();
  await bob.evaluate((id) => me.block(id), ada.id);
  await assertStaysCutOff();
  await bob.evaluate((id) => me.unblock(id), ada.id);
  await untilBothHear();

  for (const page of [ada, bob]) {
    assert.equal((await logOf(page, "call")).length, (await logOf(page, "hangup")).length + 1);
    assert.deepEqual(await page.evaluate(() => events.filter(({ type }) => type === "message")), []);
    assert.deepEqual(
      page.problems.filter((problem) => /nearmesh|Error/.test(problem)),
      [],
    );
  }
  return routes;
}
