// Requests to the loader, with the admin token where it wants one.
import { byId } from "../page.js";
import { Token } from "../token.js";

const TIMEOUT_MS = 10_000;

/** The loader wants the admin token, or another one. */
export class Unauthorized extends Error {
  message = "it needs the admin token";
}

const adminToken = new Token("admin token");

/**
 * @param {string} path Beside this page.
 * @param {AbortSignal[]} signals
 * @param {RequestInit} [init]
 */
async function request(path, signals, init) {
  const token = adminToken.value;
  // Anything but visible ASCII is no token, and could not be sent as a header.
  if (token !== null && !/^[!-~]+$/.test(token)) throw new Unauthorized();
  const response = await fetch(path, {
    ...init,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.any([...signals, AbortSignal.timeout(TIMEOUT_MS)]),
  });
  if (response.status === 401) throw new Unauthorized();
  if (response.ok) return response;
  const cause = await response.json().catch(() => null);
  throw new Error(cause?.error ?? `HTTP status ${response.status}`);
}

/** The JSON at a path. @type {(path: string, signal: AbortSignal) => Promise<any>} */
export const ask = async (path, signal) => (await request(path, [signal])).json();

/** @type {(path: string, signal: AbortSignal) => Promise<string>} */
export const askForText = async (path, signal) => (await request(path, [signal])).text();

/**
 * A change needs the token on loopback too, where looking does not. So this may be the first to ask for it.
 * @param {string} method
 * @param {string} path
 * @param {unknown} [body] It goes as JSON.
 */
export async function change(method, path, body) {
  if (adminToken.value === null) await askForToken();
  for (;;) {
    try {
      return await (await request(path, [], { method, body: JSON.stringify(body) })).json();
    } catch (error) {
      if (!(error instanceof Unauthorized)) throw error;
      await askForToken();
    }
  }
}

/** Shows the form until a token is typed into it or comes by a link. Over a live board it can be cancelled, and rejects. */
export async function askForToken() {
  const [form, input] = [byId("login", HTMLFormElement), byId("token", HTMLInputElement)];
  byId("login-error").hidden = adminToken.value === null;
  adminToken.value = null;
  byId("login-submit").textContent = byId("board").hidden ? "Open the dashboard" : "Make the change";
  form.hidden = false;
  input.focus();
  await new Promise((resolve, reject) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve((adminToken.value = input.value.trim()));
    };
    adminToken.onLinked = () => resolve(adminToken.value);
    byId("login-cancel").onclick = () => reject(new Unauthorized());
  }).finally(() => {
    form.reset();
    form.hidden = true;
  });
}
