import assert from "node:assert/strict";
import test from "node:test";

import {
  at,
  launchChromium,
  openApiPage,
  openPeer,
  refusalOf,
  startLoader,
  untilAllSeeEachOther,
} from "../browser/harness/index.js";

const fetchedBaselines = (tab) =>
  tab.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => name.endsWith("-baselines.js")));

test("the loader's module fetches the baselines only for a world that runs one", async (t) => {
  const browser = await launchChromium(t);
  const loader = await startLoader(t, [], { config: '[worlds.main]\n[worlds.study]\nmethod = "von"\n' });
  assert.equal(await fetchedBaselines(await openPeer(browser, loader)), false);

  const tabs = [];
  for (const x of [20, 22]) tabs.push(await openPeer(browser, loader, { world: "study", ...at(x) }));
  await untilAllSeeEachOther(tabs);
  assert.equal(await fetchedBaselines(tabs[0]), true);
  const isOurs = () => me.send("nobody", 1).catch((error) => error instanceof nearmesh.NearmeshError);
  assert.equal(await tabs[0].evaluate(isOurs), true);

  const cutOff = await openApiPage(browser, loader);
  await cutOff.route("**/nearmesh-baselines.js", (route) => route.abort());
  const refusal = await refusalOf(cutOff, `nearmesh.join({ server: "${loader.url}", world: "study" })`);
  assert.match(refusal, /^unreachable: .*nearmesh-baselines\.js/);
});
