// Runs the files of deploy/, changed only where an operator changes them: names, paths and secrets.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";

import { ROOT, scratchFolder, start, until } from "../browser/harness/index.js";

export const run = promisify(execFile);

function accepts(host, port) {
  return new Promise((resolve) => {
    const socket = connect(port, host, () => resolve(Boolean(socket.destroy())));
    socket.on("error", () => resolve(false));
  });
}

async function untilListening(server, host, port) {
  await until(`${host}:${port} listens`, () => {
    if (server.child.exitCode !== null) throw new Error(`The server ended: ${server.stdout}${server.stderr}`);
    return accepts(host, port);
  });
  return server;
}

/** Writes a self-signed certificate for the IP address `host`, and its key, under certbot's names. */
export const makeCertificate = (folder, host) =>
  run("openssl", [
    ..."req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test".split(" "),
    ...["-addext", `subjectAltName=IP:${host}`, "-addext", "basicConstraints=critical,CA:FALSE"],
    ...["-out", join(folder, "fullchain.pem"), "-keyout", join(folder, "privkey.pem")],
  ]);

/** The local ports of a process's UDP sockets. */
export async function udpPorts({ child }) {
  const { stdout } = await run("ss", ["-HuanpO"]);
  const rows = stdout.split("\n").filter((row) => row.includes(`pid=${child.pid},`));
  return rows.map((row) => Number(row.match(/:(\d+) /)[1]));
}

/** A deployment at the IP address `host`, with its own secrets and a self-signed certificate. `variant` is a subfolder. */
export async function deploy(t, host, variant = "") {
  const folder = await scratchFolder(t);
  const [adminToken, turnSecret, redisPassword] = Array.from({ length: 3 }, () => randomBytes(16).toString("hex"));
  const certificate = join(folder, "fullchain.pem");
  await makeCertificate(folder, host);

  const text = async (name) =>
    (await readFile(join(ROOT, "deploy", variant, name), "utf8"))
      .replace(/\/etc\/letsencrypt\/live\/world\.example\.com|\/etc\/coturn|\/var\/lib\/nearmesh/g, folder)
      .replaceAll("world.example.com", host)
      .replace("ADMIN_TOKEN", adminToken)
      .replace("REDIS_PASSWORD", redisPassword)
      .replace("TURN_SECRET", turnSecret);

  /** Writes the file into the folder, and returns its path. */
  async function install(name, edit = (text) => text) {
    await writeFile(join(folder, name), edit(await text(name)));
    return join(folder, name);
  }

  /** The server's `allocations` gives the ports that it relays on. */
  async function startCoturn(edit) {
    const files = ["--pidfile", join(folder, "turn.pid"), "--userdb", join(folder, "turn.db")];
    const args = ["-c", await install("turnserver.conf", edit), "-L", host, "-E", host, ...files];
    const server = await untilListening(start(t, "turnserver", args), host, 3478);
    const allocations = async () => (await udpPorts(server)).filter((port) => port >= 20_000).sort();
    return Object.assign(server, { allocations });
  }

  async function startNginx() {
    const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${use};`);
    const http = `access_log off; ${paths.join(" ")} include ${await install("nginx.conf")};`;
    const main = `daemon off; master_process off; user root root; pid nginx.pid; events {} http { ${http} }`;
    await writeFile(join(folder, "main.conf"), main);
    return untilListening(start(t, "nginx", ["-p", folder, "-c", "main.conf", "-e", "stderr"]), host, 443);
  }

  return { folder, adminToken, turnSecret, certificate, text, install, startCoturn, startNginx };
}
