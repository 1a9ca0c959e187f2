// A network namespace that stands for another machine.
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";

import { scratchFolder, start } from "../browser/harness/index.js";
import { run } from "./deployment.js";

// A link-local address would appear two seconds after its interface, and Chromium then fails the requests under way.
const SETUP = `
  ip link set lo up
  ipv6_addresses=/proc/sys/net/ipv6/conf/default/addr_gen_mode
  [ ! -w $ipv6_addresses ] || echo 1 >$ipv6_addresses`;

/** Runs a script in this process's own namespace. */
export const shell = (script) => run("sh", ["-ec", script]);

/** A new namespace, whose `shell` runs a script in it. `wrap` gives the path of a script that runs a program there. */
export async function addNamespace(t) {
  const holder = start(t, "unshare", ["-n", "sh", "-ec", `${SETUP}; echo ready; exec cat`], { stdio: "pipe" });
  await holder.line(/ready/);
  const { pid } = holder.child;
  return {
    pid,
    shell: (script) => run("nsenter", ["-t", pid, "-n", "sh", "-ec", script]),
    async wrap(program) {
      const path = join(await scratchFolder(t), basename(program));
      await writeFile(path, `#!/bin/sh\nexec nsenter -t ${pid} -n "${program}" "$@"\n`, { mode: 0o755 });
      return path;
    },
  };
}
