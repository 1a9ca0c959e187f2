// Running a world: who is connected, kicks, bans and announcements.
/** @import { Ban, Connected, Live } from "./live.js" */
import { byId, element, setText } from "../page.js";
import { change } from "./api.js";
import { counted } from "./format.js";
import { Listing } from "./listing.js";

const PERIOD_MS = 2000;

/** The path of the world on show. */
let base = "";
let due = 0;
/** @type {Live["selected"]} */
let chosen = null;

/** @param {string} time */
const since = (time) => element("time", { title: time, className: "muted" }, formatTime(new Date(time)));

/** @param {Date} time */
const formatTime = (time) =>
  time.toDateString() === new Date().toDateString() ? time.toLocaleTimeString() : time.toLocaleDateString();

/** @type {(label: string, onclick: () => void) => HTMLElement} */
const button = (label, onclick) => element("button", { onclick, className: "small" }, label);

/** @param {string} subject */
const subjectCell = (subject) => element("bdi", { className: "subject", title: subject }, subject);

const connected = new Listing("connected", "id", (/** @type {Connected} */ { id, subject, since: time }) => {
  const buttons = [button("Kick", () => kick(id)), ...(subject ? [button("Ban", () => ban(subject))] : [])];
  const idCell = element("span", { className: "id" }, id);
  return [idCell, subjectCell(subject ?? ""), since(time), element("span", { className: "buttons" }, ...buttons)];
});

const bans = new Listing("bans", "subject", (/** @type {Ban} */ { subject, since: time }) => {
  const unban = () => act("DELETE", banPath(subject), () => `${subject} may join again.`);
  return [subjectCell(subject), since(time), element("span", { className: "buttons" }, button("Unban", unban))];
});

/** @param {string} subject */
const banPath = (subject) => `bans/${encodeURIComponent(subject)}`;

/** @param {string} id It may have lost the loader and still be with its neighbours. */
const kick = (id) => act("DELETE", `peers/${id}?absent=true`, () => `${id} is kicked. Its user can join again.`);

/** @param {string} subject */
const ban = (subject) => act("PUT", banPath(subject), () => `${subject} is banned.`);

/**
 * Makes a change and says how it went. Resolves to whether it was made.
 * @param {string} method
 * @param {string} path
 * @param {(answer: any) => string} describe
 * @param {unknown} [body]
 */
async function act(method, path, describe, body) {
  const outcome = await change(method, `${base}/${path}`, body).then(
    (answer) => ({ text: describe(answer), tone: "good" }),
    (error) => ({ text: `That failed: ${error.message}.`, tone: "bad" }),
  );
  setText(byId("outcome-text"), outcome.text);
  Object.assign(byId("outcome"), { className: `card ${outcome.tone}`, hidden: false });
  connected.reload();
  bans.reload();
  return outcome.tone === "good";
}

/**
 * @param {string} id Of a form with one field, which is cleared once `submit` has succeeded.
 * @param {(text: string) => Promise<boolean>} submit
 */
function onSubmit(id, submit) {
  const form = byId(id, HTMLFormElement);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = form.querySelector("input")?.value.trim();
    if (text && (await submit(text))) form.reset();
  };
}

onSubmit("ban-form", ban);
onSubmit("announce-form", (text) =>
  act("POST", "announcements", ({ peers }) => `Sent to ${counted(peers, "peer")}: ${text}`, { text }),
);
byId("peer-kick").onclick = () => chosen && kick(chosen.id);
byId("peer-ban").onclick = () => chosen?.subject && ban(chosen.subject);
byId("outcome-close").onclick = () => (byId("outcome").hidden = true);

/**
 * @param {string} path The world's.
 * @param {Live} live
 */
export function showOperator(path, { status, selected }) {
  chosen = selected;
  byId("peer-ban").hidden = !selected?.subject;
  byId("ban-form").hidden = byId("bans-list").hidden = !status.needs_token && status.bans === 0;
  byId("no-bans").hidden = status.needs_token;
  if (path === base && performance.now() < due) return;
  [base, due] = [path, performance.now() + PERIOD_MS];
  connected.follow(`${base}/peers`);
  bans.follow(`${base}/bans`);
}
