// The baseline: a plain full mesh, with one unreliable data channel a pair and one message a move on each.
import { until } from "../../tests/browser/harness/index.js";

function defineMesh() {
  const [connections, channels, positions] = [new Map(), new Map(), new Map()];
  globalThis.mesh = {
    channels,
    isWhole: (others) => [...channels.values()].filter(({ readyState }) => readyState === "open").length === others,
    heardFrom: () => positions.size,
    async describe(other, remote) {
      if (connections.has(other)) return connections.get(other).setRemoteDescription(remote);
      const connection = new RTCPeerConnection();
      const channel = connection.createDataChannel("", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
      channel.binaryType = "arraybuffer";
      channel.onmessage = ({ data }) => positions.set(other, new Float32Array(data));
      connections.set(other, connection);
      channels.set(other, channel);
      if (remote) await connection.setRemoteDescription(remote);
      const candidate = new Promise((resolve) => (connection.onicecandidate = resolve));
      await connection.setLocalDescription();
      await candidate;
      return connection.localDescription.toJSON();
    },
  };
  globalThis.walker.onMove = ({ x, y }) => {
    const message = Float32Array.of(x, y, 0);
    for (const channel of channels.values()) if (channel.readyState === "open") channel.send(message);
  };
}

/** Runs in a tab of the mesh. It replays the others' seeded walks, and so sends only to those within 10 m. */
function sendOnlyToNear() {
  const others = [...globalThis.mesh.channels].map(([seed, channel]) => [globalThis.makeWalker(seed), channel]);
  globalThis.walker.onMove = ({ x, y }) => {
    for (const [other, channel] of others) {
      other.step();
      if (Math.hypot(other.position.x - x, other.position.y - y) <= 10) channel.send(Float32Array.of(x, y, 0));
    }
  };
}

/** The least that direct links could cost: all are open already, and nobody has to be found. */
export async function joinWithOracle(pages) {
  await joinInMesh(pages);
  for (const page of pages) await page.evaluate(sendOnlyToNear);
}

export async function joinInMesh(pages) {
  const describe = (index, other, remote) =>
    pages[index].evaluate((given) => globalThis.mesh.describe(...given), [other, remote]);
  for (const [index, page] of pages.entries()) {
    await page.evaluate(defineMesh);
    for (let other = 0; other < index; other++) {
      await describe(index, other, await describe(other, index, await describe(index, other)));
    }
  }
  for (const page of pages) {
    await until("the mesh is whole", () => page.evaluate((count) => globalThis.mesh.isWhole(count), pages.length - 1));
  }
}
