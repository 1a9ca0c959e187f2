// The npm package, as a user's project has it.
import assert from "node:assert/strict";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

import { ROOT, scratchFolder, start } from "../browser/harness/index.js";

/** Runs a program in `cwd`, which must end well and by itself. Returns what it printed. */
export async function run(t, cwd, command, ...args) {
  // A test runner that finds this variable reports to ours instead of running.
  const process = start(t, command, args, { cwd, env: { ...globalThis.process.env, NODE_TEST_CONTEXT: undefined } });
  assert.equal(await process.exited, 0, process.stderr + process.stdout);
  return process.stdout.trim();
}

/** The path of the packed package: `NEARMESH_TARBALL`, or else a new one. */
export async function tarball(t) {
  if (process.env.NEARMESH_TARBALL) return process.env.NEARMESH_TARBALL;
  const folder = await scratchFolder(t);
  return join(
    folder,
    await run(t, join(ROOT, "peer-wasm/js"), "npm", "pack", "--silent", "--pack-destination", folder),
  );
}

/**
 * A new project outside the checkout, with the package, its required dependencies, and `others`.
 * The tests have no registry, so all but the package are links to the checkout's own.
 */
export async function installPackage(t, others = []) {
  const project = await scratchFolder(t);
  const installed = (name) => join(project, "node_modules", name);
  await writeFile(join(project, "package.json"), '{ "type": "module" }');
  await mkdir(installed("nearmesh"), { recursive: true });
  await run(t, installed("nearmesh"), "tar", "-xzf", await tarball(t), "--strip-components=1");
  const { dependencies } = JSON.parse(await readFile(installed("nearmesh/package.json"), "utf8"));
  for (const name of new Set([...Object.keys(dependencies), ...others])) {
    await mkdir(dirname(installed(name)), { recursive: true });
    await symlink(join(ROOT, "node_modules", name), installed(name));
  }
  return project;
}
