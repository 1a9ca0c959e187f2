import assert from "node:assert/strict";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";

import { ROOT, start } from "../browser/harness/index.js";
import { installPackage } from "../library/package.js";

test("nearmesh/react, as it is packed, passes the specs in this folder", async (t) => {
  const project = await installPackage(t, ["react", "react-dom", "vitest", "@testing-library/react"]);
  await cp(import.meta.dirname, project, { recursive: true, filter: (path) => !path.endsWith(".test.js") });
  const flags = ["--no-file-parallelism", "--test-timeout=90000"];
  const vitest = start(t, join(ROOT, "node_modules/.bin/vitest"), ["run", ...flags], { cwd: project });
  assert.equal(await vitest.exited, 0, vitest.stdout + vitest.stderr);
  t.diagnostic(vitest.stdout.match(/Tests.*passed.*/)[0]);
});
