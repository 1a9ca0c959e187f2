// The files of deploy/several/, running: Redis, three loaders and nginx.
import { join } from "node:path";

import { BINARY, start } from "../browser/harness/index.js";
import { deploy } from "../network/deployment.js";
import { startRedis } from "./redis.js";

const PORTS = [8081, 8082, 8083];

/** `editConfig` changes the loaders' file. Each of `loaders` has `start`, and then its `process`. */
export async function startSite(t, editConfig) {
  const site = await deploy(t, "127.0.0.1", "several");
  const redis = await startRedis(t, [await site.install("redis.conf")], 6379);
  // No coturn runs here.
  await site.install("nearmesh.toml", (text) => editConfig(text.replace(/^(stun|turn).*\n/gm, "")));
  await site.install("nearmesh@.service", (text) => text.replace("/usr/local/bin/nearmesh", BINARY));
  const [, line] = (await site.text("nearmesh@.service")).match(/^ExecStart=\S+ (.*)$/m);
  const loaders = PORTS.map((port) => ({
    url: `http://127.0.0.1:${port}`,
    adminToken: site.adminToken,
    unit: join(site.folder, `nearmesh@${port}.service`),
    async start() {
      const args = line.replace("${CREDENTIALS_DIRECTORY}", site.folder).replace("%i", port).split(" ");
      this.process = start(t, BINARY, args);
      await this.process.line(/http:\S+(?=\n)/);
    },
  }));
  await Promise.all(loaders.map((loader) => loader.start()));
  await site.startNginx();
  const proxy = { url: "https://127.0.0.1/mesh", pageUrl: "https://127.0.0.1/mesh/healthz" };
  return { ...site, redis, loaders, proxy };
}
