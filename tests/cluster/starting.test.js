// Which loaders may share a Redis, and how they reach it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { BINARY, scratchFolder, start, until } from "../browser/harness/index.js";
import { makeCertificate, run } from "../network/deployment.js";
import { call, read, startCluster, startOn, startRedis, untilStatus } from "./redis.js";

/** How `nearmesh serve --store STORE ARGS` fails. */
async function refusal(t, store, ...args) {
  const env = { ...process.env, XDG_STATE_HOME: await scratchFolder(t) };
  const serving = run(BINARY, ["serve", "--listen", "127.0.0.1:0", "--store", store, ...args], {
    env,
    timeout: 60_000,
  });
  const { code, stdout, stderr } = await serving.catch((failure) => failure);
  assert.equal(stdout, "");
  return { code, stderr };
}

test("a loader with another geometry or method is refused while any other runs, and told where", async (t) => {
  const { redis, loaders } = await startCluster(t, 1, "size = 100");
  const { host } = new URL(loaders[0].url);
  const { code, stderr } = await refusal(t, redis.url, "--size", "300", "--method", "von");
  assert.equal(code, 2);
  const where = "size is 100 there and 300 here, method is cover-plus there and von here";
  assert.ok(stderr.includes(`the loader at ${host} serves the world main by other rules: ${where}`), stderr);
  for (const setting of ["origin = [1, 0]", 'up = "y"', "aoi = 5", "max_aoi = 20"]) {
    await assert.rejects(startOn(t, redis.url, `size = 100\n${setting}`), RegExp(`: ${setting.split(" ")[0]} is `));
  }

  loaders.push(await startOn(t, redis.url, "size = 100\nmnua = 5\nmonitor = false\ndirectory = true\nmax_peers = 9"));
  await untilStatus(loaders, "other settings may differ", (status) => status.loaders === 2 && !status.store_error);
  const apart = await startOn(t, `${redis.url}/1`, "size = 300");
  assert.equal((await read(apart)).loaders, 1, "another database is another cluster");

  await Promise.all(loaders.map((loader) => loader.stop("SIGKILL")));
  await startOn(t, redis.url, "size = 300");
});

test("a Redis that is down or refuses the password stops the start, and the password is never shown", async (t) => {
  const redis = await startRedis(t, ["--requirepass", "right:secret"]);
  const withPassword = (password, url = redis.url) => url.replace("//", `//:${password}@`);
  for (const [store, expected, message] of [
    [withPassword("wrong-secret"), 1, /the store redis:\/\/127\.0\.0\.1:\d+\/0 .*[Pp]assword/],
    [withPassword("right%3Asecret", "redis://127.0.0.1:16378"), 1, /cannot be reached/],
    [withPassword("a-secret", "redis://127.0.0.1:port"), 2, /--store must be a URL/],
  ]) {
    const { code, stderr } = await refusal(t, store);
    assert.equal(code, expected);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /secret/);
  }

  const loader = await startOn(t, withPassword("right%3Asecret"));
  await until("it warns that saves may not last", () => loader.stderr.includes("set `appendonly yes`"));
  await redis.crash();
  await untilStatus([loader], "it names the store", (status) => status.store_error?.includes(redis.url));
  assert.doesNotMatch(loader.stderr, /secret/);
});

test("rediss:// takes a certificate only from an authority that the system trusts", async (t) => {
  const [folder, other] = [await scratchFolder(t), await scratchFolder(t)];
  await Promise.all([folder, other].map((folder) => makeCertificate(folder, "127.0.0.1")));
  const files = ["--tls-cert-file", join(folder, "fullchain.pem"), "--tls-key-file", join(folder, "privkey.pem")];
  await startRedis(t, ["--tls-port", 16_377, "--tls-auth-clients", "no", ...files]);
  const serve = (trusted) =>
    start(t, BINARY, ["serve", "--listen", "127.0.0.1:0", "--store", "rediss://127.0.0.1:16377"], {
      env: { ...process.env, XDG_STATE_HOME: folder, SSL_CERT_FILE: join(trusted, "fullchain.pem") },
    }).line(/http:\S+(?=\n)/);
  await assert.rejects(serve(other), /certificate/);
  const loaders = (await Promise.all([serve(folder), serve(folder)])).map(([url]) => ({ url }));
  await untilStatus(loaders, "they are one", (status) => status.loaders === 2);
});

test("a row of a later release is left alone, and named", async (t) => {
  const { redis, loaders } = await startCluster(t, 1, "max_stored_objects = 5");
  await call(loaders[0], "PUT", "/objects", '{"id":"chair","position":{"x":1,"y":2}}');
  await redis.cli("HSET", "nearmesh:world:main:rows", "object:chair", "~");
  await assert.rejects(startOn(t, redis.url), /holds "object:chair" in a form that this release cannot read/);
  assert.equal(await redis.cli("HGET", "nearmesh:world:main:rows", "object:chair"), "~");
});
