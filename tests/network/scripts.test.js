// The test scripts, also on a system like Ubuntu 24.04, whose browsers are snaps and whose user namespaces are restricted.
import assert from "node:assert/strict";
import { symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { ROOT, scratchFolder } from "../browser/harness/index.js";
import { run } from "./deployment.js";

/** Runs a shell command with only these scripts and a few tools on PATH. */
async function onSystem(t, scripts, command) {
  const folder = await scratchFolder(t);
  for (const tool of ["bash", "env", "grep", "readlink", "sed"]) {
    await symlink((await run("sh", ["-c", `command -v ${tool}`])).stdout.trim(), join(folder, tool));
  }
  for (const [name, text] of Object.entries(scripts)) {
    await writeFile(join(folder, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  }
  await writeFile(join(folder, "os-release"), "ID=ubuntu\n");
  const env = { PATH: folder, HOME: folder, OS_RELEASE: join(folder, "os-release") };
  return (await run("bash", ["-euc", command], { cwd: ROOT, env })).stdout;
}

const FIND_FIREFOX = 'source scripts/setup.sh; need_browser FIREFOX firefox-esr firefox; echo "$FIREFOX"';

test("a Firefox that is not ESR serves", async (t) => {
  assert.match(await onSystem(t, { firefox: "" }, FIND_FIREFOX), /\/firefox\n/);
});

test("a snap does not, and the error says what to do", async (t) => {
  const system = { firefox: "exec /snap/bin/firefox", "apt-get": "exit 100" };
  await assert.rejects(onSystem(t, system, FIND_FIREFOX), { stderr: /not as a snap.*set FIREFOX to its path/ });
});

test("sudo makes the namespace only where the user cannot, and hands back to the user", async (t) => {
  const system = { id: "echo 1000", sudo: 'echo sudo "$@"' };
  const isolate = (unshare) => onSystem(t, { ...system, unshare }, "scripts/isolated work");
  assert.equal(await isolate('[ "$2" = true ] || echo "$@"'), "-rn scripts/isolated --inside work\n");
  assert.match(await isolate("exit 1"), /^sudo .* --reuid 1000 .* unshare -rn scripts\/isolated --inside work\n/);
});

test("the namespace has no link-local address, whose late arrival would fail a browser's requests", async () => {
  const interfaces = JSON.parse((await run("ip", ["-json", "address", "show", "up"])).stdout);
  const addresses = interfaces.find(({ ifname }) => ifname === "v0").addr_info.map(({ local }) => local);
  assert.deepEqual(addresses, ["10.9.0.1"]);
});
