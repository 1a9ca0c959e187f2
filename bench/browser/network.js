// Hosts around one switch, each in a network namespace, on lines that can be long or slow. The namespace of
// scripts/isolated is the host at SERVER.
//
//   home machine 192.168.1.2 -- NAT router 10.9.0.N -- switch -- SERVER
//                          public host 10.9.0.N ------'
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { scratchFolder, start, until } from "../../tests/browser/harness/index.js";
import { addNamespace, shell } from "../../tests/network/namespace.js";

export const SERVER = "10.9.0.1";
/** For a Chromium outside the home: a name under .local does not resolve across a router. */
export const SHOW_ADDRESS = "--disable-features=WebRtcHideLocalIpsWithMdns";

async function addDevice(t, name, command) {
  await shell(`${command}; ip link set ${name} up`);
  // One end of a veth pair may have gone with the other's namespace.
  t.after(() => shell(`ip link delete ${name} || true`));
}

/** Plugs a device into the switch, through `wirefilter` if there is a delay: that needs no `netem` in the kernel. */
async function plugIn(t, device, delayMs) {
  if (!delayMs) return shell(`ip link set ${device} master switch`);
  const [bridge, near, far] = ["bridge", "near", "far"].map((part) => `${device}-${part}`);
  await addDevice(t, bridge, `ip link add ${bridge} type bridge; ip link set ${device} master ${bridge}`);
  await addDevice(t, near, `ip tuntap add ${near} mode tap; ip link set ${near} master ${bridge}`);
  await addDevice(t, far, `ip tuntap add ${far} mode tap; ip link set ${far} master switch`);
  const hub = join(await scratchFolder(t), "hub");
  // Both programs end when their stdin does.
  start(t, "vde_switch", ["--hub", "--tap", near, "--sock", hub], { stdio: "pipe" });
  await until("vde_switch listens (Debian: vde-switch, vde-wirefilter)", () => existsSync(join(hub, "ctl")));
  start(t, "wirefilter", ["-v", `${hub}:tap://${far}`, "-d", delayMs], { stdio: "pipe" });
}

/** What an interface has sent, Ethernet headers included, and the time in seconds. */
function readCounters(pid, device) {
  const [, line] = readFileSync(`/proc/${pid}/net/dev`, "utf8").match(new RegExp(`${device}:\\s*(.*)`));
  const [bytes, packets] = line.split(/\s+/).slice(8).map(Number);
  return { bytes, packets, seconds: performance.now() / 1000 };
}

/** Builds the network, with `delayMs` one way between any two hosts. */
export async function buildNetwork(t, { delayMs = 0 } = {}) {
  await addDevice(t, "switch", "ip link add switch type bridge");
  await plugIn(t, "v1", delayMs / 2);
  await shell("ip neigh flush dev v0");
  let lastHost = 100;

  async function addHost() {
    const [host, number] = [await addNamespace(t), ++lastHost];
    await addDevice(t, `h${number}`, `ip link add h${number} type veth peer name wan netns ${host.pid}`);
    await plugIn(t, `h${number}`, delayMs / 2);
    await host.shell(`ip addr add 10.9.0.${number}/24 dev wan; ip link set wan up`);
    return host;
  }

  async function addHome() {
    const [router, machine] = [await addHost(), await addNamespace(t)];
    await router.shell(`
      ip link add lan type veth peer name eth0 netns ${machine.pid}
      ip addr add 192.168.1.1/24 dev lan; ip link set lan up
      echo 1 > /proc/sys/net/ipv4/ip_forward
      nft 'table ip router {
        chain leave { type nat hook postrouting priority srcnat; oifname wan masquerade; }
        chain knock { type filter hook input priority filter; iifname wan drop; }
      }'`);
    await machine.shell(`
      ip addr add 192.168.1.2/24 dev eth0; ip link set eth0 up
      ip route add default via 192.168.1.1`);
    return {
      wrap: machine.wrap,
      /** On the router, so that the machine's sockets feel no back pressure. */
      limitUplink: (kbps, queueMs) =>
        router.shell(`tc qdisc replace dev wan root tbf rate ${kbps}kbit burst 4k latency ${queueMs}ms`),
      /** The router gets another public address and forgets its mappings. The machine is told nothing. */
      changeAddress: () => router.shell(`ip addr flush dev wan; ip addr add 10.9.0.${++lastHost}/24 dev wan`),
      /** The `bytes` and `packets` that the machine's interface sends while `work` runs, and the `seconds`. */
      async countDuring(work) {
        const before = readCounters(machine.pid, "eth0");
        await work();
        const after = Object.entries(readCounters(machine.pid, "eth0"));
        return Object.fromEntries(after.map(([name, value]) => [name, value - before[name]]));
      },
    };
  }

  /** Each of SERVER's UDP ports hears only the first other host that writes to it, as if its peer were behind a NAT. */
  async function filterServerPorts() {
    await shell(`nft 'table ip filter {
      set ports { type inet_service; flags dynamic; }
      set pairs { type inet_service . ipv4_addr; flags dynamic; }
      chain knock {
        type filter hook input priority filter;
        iifname lo accept; udp dport . ip saddr @pairs accept; udp dport @ports drop;
        add @ports { udp dport } add @pairs { udp dport . ip saddr };
      }
    }'`);
    t.after(() => shell("nft delete table ip filter"));
  }

  return { addHost, addHome, filterServerPorts };
}
