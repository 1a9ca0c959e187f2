// A real Redis, and loaders that share it.
import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { ADMIN_TOKEN, scratchFolder, start, startLoader, until } from "../browser/harness/index.js";

const LASTING = ["--appendonly", "yes", "--appendfsync", "always"];
/** The namespace is the tests' own, so these are free. */
let nextPort = 16_379;

/** `crash` kills it, `start` starts it again on the same files, and `cli` runs a command. `args` may begin with a file. */
export async function startRedis(t, args = LASTING, port = nextPort++) {
  const folder = await scratchFolder(t);
  const redis = {
    url: `redis://127.0.0.1:${port}`,
    async start() {
      redis.process = start(t, "redis-server", [...args, "--port", port, "--dir", folder, "--save", ""]);
      await redis.process.line(/Ready to accept connections/);
    },
    crash: () => redis.process.stop("SIGKILL"),
    cli: async (...command) =>
      (await promisify(execFile)("redis-cli", ["-p", port, ...command].map(String))).stdout.trim(),
  };
  await redis.start();
  return redis;
}

/** The status and the text of a route under `/api/worlds/main`. */
export async function call(loader, method, path, body) {
  const headers = { authorization: `Bearer ${loader.adminToken ?? ADMIN_TOKEN}` };
  const response = await fetch(`${loader.url}/api/worlds/main${path}`, { method, headers, body });
  return { status: response.status, text: await response.text() };
}

export const read = async (loader, path = "") => JSON.parse((await call(loader, "GET", path)).text);

/** The stored objects' states, by id. */
export async function storedStates(loader) {
  const { status, text } = await call(loader, "GET", "/objects");
  if (status !== 200) throw new Error(`The export failed: ${text}`);
  const objects = text.split("\n").filter(Boolean).map(JSON.parse);
  return Object.fromEntries(objects.map(({ id, state }) => [id, state]));
}

export const untilStatus = (loaders, what, holds) =>
  until(what, async () => (await Promise.all(loaders.map((loader) => read(loader)))).every(holds));

/** A loader on `store`, with `world` as the lines of its world "main", and a key file of its own. */
export function startOn(t, store, world = "", options = {}) {
  const config = `admin_token = "${ADMIN_TOKEN}"\nkey_file = "key"\nstore = "${store}"\n[worlds.main]\n${world}`;
  return startLoader(t, [], { config, ...options });
}

/** A Redis, and `count` loaders on it that start at once. */
export async function startCluster(t, count, world, redisArgs) {
  const redis = await startRedis(t, redisArgs);
  return { redis, loaders: await Promise.all(Array.from({ length: count }, () => startOn(t, redis.url, world))) };
}
