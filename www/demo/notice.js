// Plain words on whether the page is in its world, and if not, why.
/** @import { Insight, Status } from "../nearmesh.js" */
import { byId, setText } from "../page.js";
import { reloadWith } from "./address.js";

const TONES = { online: "good", reconnecting: "warn", closed: "bad" };
const RECONNECTING = "You have lost touch with the world. Your peer is finding its way back.";
const NO_WEBRTC =
  "No direct link opens from here, as happens offline or behind a strict firewall. The server carries your traffic.";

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
    reloadWith(byId("token", HTMLInputElement).value.trim());
  };
  setUsable(false);
}

/** @param {Error} error */
export function showJoinFailure({ message }) {
  showBadge("not joined", "bad");
  showNotice("Could not join the world", message.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, "."));
  byId("token").hidden = !/\btoken\b/i.test(message);
}

/**
 * @param {Status} status
 * @param {Insight} insight
 */
export function showStatus(status, { links }) {
  showBadge(status, TONES[status]);
  if (status === "closed") return showNotice("You have left the world", "Your peer has closed its links.");
  setUsable(true);
  const onlyThroughLoader = links.length > 0 && links.every((link) => link.viaLoader);
  const warning = status === "reconnecting" ? RECONNECTING : onlyThroughLoader ? NO_WEBRTC : "";
  setText(byId("banner"), warning);
  byId("banner").hidden = !warning;
}
