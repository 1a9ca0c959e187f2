import { once } from "node:events";
import { createServer } from "node:http";

import { consoleProblems } from "./browsers.js";
import { until } from "./wait.js";

let blankPageUrl;

/** The URL of a blank page with these headers. Its origin is not the loader's, as an application's is not. */
export async function serveBlankPage(headers) {
  const server = createServer((_, response) => {
    response.writeHead(200, { "content-type": "text/html", connection: "close", ...headers });
    response.end('<!doctype html><title>blank</title><link rel="icon" href="data:,">');
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/`;
}

/** A tab at `url`, whose console's errors and warnings collect in `page.problems`. */
export async function openPage(browser, url) {
  const page = await browser.newPage();
  page.problems = consoleProblems(page);
  await page.goto(url);
  return page;
}

export const openBlankPage = async (browser) => openPage(browser, await (blankPageUrl ??= serveBlankPage()));

/** A blank tab, or one at `loader.pageUrl`, with the loader's module in the global `nearmesh`. `prepare` runs in it first. */
export async function openApiPage(browser, loader, prepare) {
  const page = await (loader.pageUrl ? openPage(browser, loader.pageUrl) : openBlankPage(browser));
  if (prepare) await page.evaluate(prepare);
  await page.evaluate(async (url) => void (globalThis.nearmesh = await import(`${url}/nearmesh.js`)), loader.url);
  return page;
}

/**
 * A blank tab that has joined with `options`; `page.id` is its peer's id. In the tab, `me` is the peer, and `events`
 * lists its `{ type, value, at }` for every event but "update".
 */
export async function openPeer(browser, loader, options = {}, prepare) {
  const page = await openApiPage(browser, loader, prepare);
  page.id = await page.evaluate(
    async (options) => {
      globalThis.me = await nearmesh.join(options);
      globalThis.events = [];
      // An earlier release has no "error".
      for (const type of ["enter", "exit", "message", "status", ...(nearmesh.NearmeshError ? ["error"] : [])]) {
        me.on(type, (value) => {
          if (type === "error") value = { code: value.code, detail: value.detail, message: value.message };
          events.push({ type, value, at: Date.now() });
        });
      }
      return me.id;
    },
    { server: loader.url, ...options },
  );
  return page;
}

/** The options to join at a place, by default on one row. */
export const at = (x, y = 20) => ({ position: { x, y } });

/** The ids that a tab has nearby; with `direct`, only those on a direct link. */
export async function nearbyIds(page, { direct = false } = {}) {
  const avatars = await page.evaluate(() => me.nearby().map(({ id, direct }) => ({ id, direct })));
  return avatars.filter((avatar) => avatar.direct || !direct).map((avatar) => avatar.id);
}

/** Waits until each of the tabs has all the others nearby; with `direct`, on direct links. */
export function untilAllSeeEachOther(pages, { direct = false } = {}) {
  const seesAll = async (page) => {
    const ids = await nearbyIds(page, { direct });
    return pages.every((other) => other === page || ids.includes(other.id));
  };
  const what = `${pages.length} tabs see each other${direct ? " over direct links" : ""}`;
  return until(what, async () => (await Promise.all(pages.map(seesAll))).every(Boolean));
}

/** The tab's events of one type so far, each `{ value, at }`. */
export const eventsOf = (page, type) => page.evaluate((type) => events.filter((event) => event.type === type), type);

/** Moves a tab's avatar, and waits until `watcher` has it there. */
export async function untilMoveIsSeen(mover, position, watcher) {
  await mover.evaluate((position) => me.move(position), position);
  const isThere = ({ id, x, y }) =>
    me.nearby().some((avatar) => avatar.id === id && Math.hypot(avatar.position.x - x, avatar.position.y - y) < 0.05);
  await until("the move is seen", () => watcher.evaluate(isThere, { id: mover.id, ...position }));
}

/** What the expression `call` throws or rejects with in the tab, as "code, detail: message", or else "accepted". */
export function refusalOf(page, call) {
  const describe = ({ code, detail, message }) => `${code}${detail ? `, ${detail}` : ""}: ${message}`;
  return page.evaluate(`(async () => ${call})().then(() => "accepted", ${describe})`);
}
