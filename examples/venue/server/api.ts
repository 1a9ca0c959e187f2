// The venue's own server, which Vite mounts at /api. No position, word or sound passes through it.
import type { IncomingMessage, ServerResponse } from "node:http";

import { MAX_NAME, type Ticket, WORLD } from "../web/types.ts";
import { ADMIN_TOKEN, HOST_PASSWORD, LOADER_URL } from "./settings.ts";
import { isHost, issueToken } from "./tokens.ts";

type Answer = [status: number, body: string];

/** Anyone may take any name. Put your real accounts here. */
async function logIn(form: URLSearchParams): Promise<Answer> {
  const [name, password] = [form.get("name")?.trim(), form.get("password")];
  if (!name || name.length > MAX_NAME) return [400, `A name has 1 to ${MAX_NAME} characters.`];
  if (password && password !== HOST_PASSWORD) return [403, "That is not the host's password."];
  const role = password ? "host" : "guest";
  const ticket: Ticket = { server: LOADER_URL, token: await issueToken(name, role), name, role };
  return [200, JSON.stringify(ticket)];
}

/** The host shows their own token, and this server adds the admin token. */
async function kick(form: URLSearchParams): Promise<Answer> {
  if (!(await isHost(form.get("token") ?? ""))) return [403, "Only the host may do that."];
  const id = form.get("id") ?? "";
  // It goes into a path, where it could otherwise name another of the loader's routes.
  if (!/^\w+$/.test(id)) return [400, "That is not a peer's id."];
  const { ok, status } = await fetch(`${LOADER_URL}/api/worlds/${WORLD}/peers/${id}`, {
    method: "DELETE",
    headers: { authorization: `Bearer ${ADMIN_TOKEN}` },
  });
  if (status === 404) return [404, "They have left already."];
  return ok ? [200, "{}"] : [502, `The loader answered ${status}.`];
}

const ROUTES: Record<string, typeof logIn | undefined> = { "POST /login": logIn, "POST /kick": kick };

async function route(request: IncomingMessage): Promise<Answer> {
  const handle = ROUTES[`${request.method} ${request.url}`];
  if (!handle) return [404, "No such route."];
  let body = "";
  for await (const chunk of request.setEncoding("utf8")) {
    if ((body += chunk).length > 4096) return [413, "That is too long."];
  }
  return handle(new URLSearchParams(body));
}

export async function api(request: IncomingMessage, response: ServerResponse) {
  const [status, body] = await route(request).catch((error): Answer => [500, `The server failed: ${error.message}`]);
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(body);
}
