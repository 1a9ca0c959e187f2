// A small internet: this namespace is its core, and each home is a router and a machine in namespaces of their own.
//
//   machine 192.168.N.2 -- 192.168.N.1 router 203.0.113.10N -- 203.0.113.1 core
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";

import { addNamespace, shell } from "./namespace.js";

export const CORE = "203.0.113.1";

/** Keeps a machine's port for all destinations, and lets in only answers. */
export const ORDINARY_NAT = { translate: "masquerade", forward: "" };
/** Picks a new port for each destination, so what STUN reports is of no use to anyone else. */
export const SYMMETRIC_NAT = { translate: "masquerade fully-random", forward: "" };
export const NO_UDP = { translate: "masquerade", forward: "meta l4proto udp drop;" };

const rules = ({ translate, forward }) => `flush ruleset
  table ip router {
    chain leave { type nat hook postrouting priority srcnat; oifname wan ${translate}; }
    chain knock { type filter hook input priority filter; iifname wan drop; }
    chain cross { type filter hook forward priority filter; ${forward} iifname wan ct state new drop; }
  }`;

/** Gives a port of this loopback that leads to the same port of a namespace's. */
async function forwardPort({ pid }) {
  const server = createServer((socket) => {
    const script = `process.stdin.pipe(net.connect(${socket.localPort}, "127.0.0.1")).pipe(process.stdout)`;
    const inside = spawn("nsenter", ["-t", pid, "-n", process.execPath, "-e", script]);
    socket.on("error", () => inside.kill()).pipe(inside.stdin);
    inside.stdin.on("error", () => socket.destroy());
    inside.stdout.pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return server.address().port;
}

async function buildHome(t, number) {
  const [router, machine] = await Promise.all([addNamespace(t), addNamespace(t)]);
  await shell(`
    ip link add home${number} type veth peer name wan netns ${router.pid}
    ip link set home${number} master core up`);
  await router.shell(`
    ip link add lan type veth peer name eth0 netns ${machine.pid}
    ip addr add 203.0.113.10${number}/24 dev wan; ip link set wan up
    ip addr add 192.168.${number}.1/24 dev lan; ip link set lan up
    echo 1 > /proc/sys/net/ipv4/ip_forward`);
  await machine.shell(`
    ip addr add 192.168.${number}.2/24 dev eth0; ip link set eth0 up
    ip route add default via 192.168.${number}.1`);
  return {
    setRouter: (kind) => router.shell(`nft '${rules(kind)}'`),
    wrap: machine.wrap,
    forwardPort: () => forwardPort(machine),
  };
}

export async function buildInternet(t, homes) {
  await shell(`ip link add core type bridge; ip addr add ${CORE}/24 dev core; ip link set core up`);
  t.after(() => shell("ip link delete core"));
  return Promise.all(Array.from({ length: homes }, (_, index) => buildHome(t, index + 1)));
}
