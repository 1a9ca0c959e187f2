// Plain words on whether the page is in its world, and if not, why.
/** @import { Insight, NearmeshError, Status } from "../nearmesh.js" */
import { byId, setText } from "../page.js";
import { reloadWith, token } from "./address.js";
import { showBanner } from "./banner.js";

const TONES = { online: "good", reconnecting: "warn", closed: "bad" };
const RECONNECTING = "You have lost touch with the world. Your peer is finding its way back.";
const REFUSED = "The server will not let you back in, so newcomers may not find you.";
const EXPELLED = new Map([
  ["kicked", "The world's operator has kicked you out. You may join again."],
  ["banned", "The world's operator has banned you."],
]);
const NO_WEBRTC = "No direct link opens from here, as happens offline or behind a strict firewall.";
const CARRIED = `${NO_WEBRTC} The server carries your traffic.`;
const STRANDED = `${NO_WEBRTC} Nobody is heard through the server either, which may not relay in this world.`;

/**
 * @param {string} text
 * @param {string} tone
 */
function showBadge(text, tone) {
  setText(byId("status"), text);
  byId("status").className = `badge ${tone}`;
}

/** @param {boolean} usable */
function setUsable(usable) {
  byId("notice").hidden = usable;
  byId("panel").inert = byId("chat-form").inert = !usable;
}

/**
 * @param {string} title
 * @param {string} text
 */
function showNotice(title, text) {
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  byId("retry").hidden = false;
  byId("notice-form").onsubmit = (event) => {
    event.preventDefault();
    reloadWith(byId("token", HTMLInputElement).value.trim() || token.value);
  };
  setUsable(false);
}

const sentence = (/** @type {string} */ text) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

/** @param {Error & Partial<NearmeshError>} error */
export function showJoinFailure({ message, detail }) {
  showBadge("not joined", "bad");
  showNotice("Could not join the world", sentence(message));
  byId("token").hidden = detail !== "bad-token" && detail !== "expired-token";
}

/** A link through the server counts as open before anything has crossed it, so only a contact proves that it works. */
function describePath(/** @type {Insight} */ { links, contacts }) {
  if (links.length === 0 || links.some((link) => !link.viaLoader)) return "";
  return contacts.length > 0 ? CARRIED : STRANDED;
}

/**
 * @param {Status} status
 * @param {Insight} insight
 * @param {NearmeshError | null} refusal Why the loader will not let the peer back in, if it will not.
 */
export function showStatus(status, insight, refusal) {
  if (status === "closed") {
    showBadge(status, TONES[status]);
    return showNotice(
      "You have left the world",
      EXPELLED.get(refusal?.detail ?? "") ?? "Your peer has closed its links.",
    );
  }
  setUsable(true);
  Object.assign(byId("rejoin"), { hidden: !refusal, onclick: () => reloadWith(token.value) });
  if (refusal) {
    showBadge("refused", "bad");
    showBanner(`${REFUSED} ${sentence(refusal.message)}`);
  } else {
    showBadge(status, TONES[status]);
    showBanner(status === "reconnecting" ? RECONNECTING : describePath(insight));
  }
}
