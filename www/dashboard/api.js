// Requests to the loader, with the admin token where it wants one.
import { byId } from "../page.js";

const TIMEOUT_MS = 10_000;

/** The loader wants the admin token, or another one. */
export class Unauthorized extends Error {}

/** Kept for this tab alone. Loaders under other paths of the same origin have their own. */
const TOKEN_KEY = `nearmesh admin token ${location.pathname}`;

/** Takes a token from `#token=`, and out of the address, so that it is not shown or bookmarked. */
function adoptLinkedToken() {
  const linked = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!linked) return;
  history.replaceState(null, "", location.pathname + location.search);
  // Not as a form value, in which a plus sign would be a space.
  sessionStorage.setItem(TOKEN_KEY, new URLSearchParams(`token=${linked.replaceAll("+", "%2B")}`).get("token") ?? "");
}
adoptLinkedToken();

/**
 * The JSON at a path beside this page.
 * @param {string} path
 * @param {AbortSignal} signal
 */
export async function ask(path, signal) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  // Anything but visible ASCII is no token, and could not be sent as a header.
  if (token !== null && !/^[!-~]+$/.test(token)) throw new Unauthorized();
  const response = await fetch(path, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.json();
}

/** Shows the form until a token is typed into it or comes by a link. */
export async function askForToken() {
  const [form, input] = [byId("login", HTMLFormElement), byId("token", HTMLInputElement)];
  byId("login-error").hidden = sessionStorage.getItem(TOKEN_KEY) === null;
  form.hidden = false;
  input.select();
  await new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(sessionStorage.setItem(TOKEN_KEY, input.value.trim()));
    };
    onhashchange = () => resolve(adoptLinkedToken());
  });
  form.hidden = true;
}
