// Finds out why the loader's WebSocket did not open. Browsers tell a page nothing, so a page asks over HTTP.
/** @import { Host } from "./host.d.ts" */
import { performance, setTimeout } from "./clock.js";
import { makeError } from "./errors.js";

const PROBE_MS = 2000;
/** A refused connection fails sooner, and the peer waits 15 s for a silent one. */
const SILENCE_MS = 14_000;

/**
 * @param {string} url
 * @param {RequestMode} mode With "no-cors", any answer counts.
 */
async function answers(url, mode) {
  const limit = new AbortController();
  setTimeout(() => limit.abort(), PROBE_MS);
  const request = fetch(url, { method: "HEAD", mode, cache: "no-store", credentials: "omit", signal: limit.signal });
  return request.then(
    ({ ok }) => ok || mode === "no-cors",
    () => false,
  );
}

/**
 * @param {URL} url The loader's, with `http:` or `https:`.
 * @param {string[]} blocked What the page's content security policy has refused to connect to.
 * @param {number} waitedMs
 */
async function findCause(url, blocked, waitedMs) {
  const [isSecure, base] = [url.protocol === "https:", url.origin + url.pathname.replace(/\/+$/, "")];
  const socket = `${base.replace("http", "ws")}/ws`;
  if (blocked.some((address) => address.replace("http", "ws").startsWith(url.origin.replace("http", "ws")))) {
    return `the page's content security policy (CSP) blocks it: add ${socket} to connect-src`;
  }
  if (/\/ws\/*$/.test(url.pathname)) {
    return `server is the loader's URL and not its WebSocket's, so leave out /ws: ${base.slice(0, -3)}`;
  }
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
  if (location.protocol === "https:" && !isSecure && !isLocal) {
    return "an https: page may not open an insecure WebSocket (mixed content), so the loader needs https: too";
  }
  if (waitedMs > SILENCE_MS) return "it timed out, as when a firewall drops the packets or the server hangs";
  const [isLoader, isServer, isPlainServer] = await Promise.all([
    answers(`${base}/nearmesh.js`, "cors"),
    answers(`${base}/healthz`, "no-cors"),
    isSecure && location.protocol !== "https:" && answers(`${base.replace("https", "http")}/healthz`, "no-cors"),
  ]);
  if (isLoader) return `it runs, but ${socket} does not open: a proxy drops WebSockets, or this address has too many`;
  if (isServer) return "a web server answers there, but no loader: check the path, and that the loader runs";
  if (isPlainServer) return "TLS failed: the host answers over http:, so it has no TLS or an untrusted certificate";
  if (globalThis.navigator?.onLine === false && !isLocal) return "this device is offline";
  const causes = [
    !isLocal && !/^[\d.]+$|^\[/.test(url.hostname) && `the name ${url.hostname} does not resolve (DNS)`,
    isSecure && "its TLS certificate is not trusted",
    `nothing listens on port ${url.port || (isSecure ? 443 : 80)}`,
  ];
  return causes.filter(Boolean).join(", or ");
}

/**
 * Waits for `joined`, and adds the cause to its error if that is "unreachable".
 * @param {string} server
 * @param {Promise<void>} joined
 * @param {Host} [host]
 */
export async function explainUnreachable(server, joined, host) {
  /** @type {string[]} */
  const blocked = [];
  const note = (/** @type {SecurityPolicyViolationEvent} */ { disposition, effectiveDirective, blockedURI }) => {
    if (disposition === "enforce" && effectiveDirective === "connect-src") blocked.push(blockedURI);
  };
  const began = performance.now();
  const page = host ? undefined : document;
  page?.addEventListener("securitypolicyviolation", note);
  try {
    await joined;
  } catch (/** @type {any} */ error) {
    if (error.code !== "unreachable") throw error;
    const url = () => new URL(new URL(server, location.href).href.replace(/^ws/, "http"));
    const cause = host ? host.socketFailure() : await findCause(url(), blocked, performance.now() - began);
    throw makeError(error.code, `could not reach the loader at ${server}: ${cause}`);
  } finally {
    page?.removeEventListener("securitypolicyviolation", note);
  }
}
