import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { until } from "./wait.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const BINARY =
  process.env.NEARMESH_BIN ?? resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "release/nearmesh");

/** An empty folder that is removed afterwards. */
export async function scratchFolder(t) {
  const folder = await mkdtemp(join(tmpdir(), "nearmesh-"));
  t.after(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Starts a program. `stdout` and `stderr` grow as it writes, and `line` waits for a match in `stdout`. */
export function start(t, command, args, options = {}) {
  const child = spawn(command, args.map(String), { stdio: ["ignore", "pipe", "pipe"], ...options });
  let ending;
  const running = {
    child,
    stdout: "",
    stderr: "",
    exited: once(child, "exit").then(
      ([code, signal]) => (ending = code ?? signal),
      (error) => (ending = error.message),
    ),
    stop(signal = "SIGINT") {
      child.kill(signal);
      return running.exited;
    },
    line: (pattern) =>
      until(`${command} prints ${pattern}`, () => {
        const match = running.stdout.match(pattern);
        if (!match && ending !== undefined) throw new Error(`${command} ended (${ending}): ${running.stderr}`);
        return match;
      }),
  };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => (running[stream] += text));
  }
  t.after(() => running.stop("SIGKILL"));
  return running;
}

/** Starts `nearmesh serve ARGS`, with `config` as the text of its TOML file. `summary` fetches a world's figures. */
export async function startLoader(t, args = [], { config, listen = "127.0.0.1:0" } = {}) {
  if (config) {
    const file = join(await scratchFolder(t), "nearmesh.toml");
    await writeFile(file, config);
    args = [...args, "--config", file];
  }
  const loader = start(t, BINARY, ["serve", "--listen", listen, ...args]);
  const [url] = await loader.line(/http:\/\/\S+(?=\s)/);
  const summary = async (world = "main") => (await fetch(`${url}/api/worlds/${encodeURIComponent(world)}`)).json();
  return Object.assign(loader, { url, summary });
}

/** Starts `nearmesh swarm ARGS`. With `standing`, its native peers stand at those `{ x, y }` until they are stopped. */
export async function startSwarm(t, loader, args = [], { standing, program = BINARY, env } = {}) {
  if (standing) {
    const file = join(await scratchFolder(t), "standing.csv");
    const rows = [0, 600].flatMap((time) => standing.map(({ x, y }, id) => `${time},${id},${x},${y}`));
    await writeFile(file, ["t,id,x,y", ...rows, ""].join("\n"));
    args = [...args, "--movement", file];
  }
  return start(t, program, ["swarm", "--server", loader.url, ...args], { env });
}
