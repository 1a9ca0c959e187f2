// The operator's word to everyone, over the scene until it is dismissed or the next one comes.
import { byId, setText } from "../page.js";

/** @param {any} data Any JSON value. The dashboard sends `{ text }`. */
export function showAnnouncement(data) {
  const text = [data, data?.text].find((text) => typeof text === "string") ?? JSON.stringify(data);
  byId("announcement").hidden = false;
  setText(byId("announcement-text"), text);
  byId("announcement-close").onclick = () => (byId("announcement").hidden = true);
}
