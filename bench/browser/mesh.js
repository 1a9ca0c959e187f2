// The baseline: a plain full mesh, with one unreliable data channel a pair and one message a move on each.
import { until } from "../../tests/browser/harness/index.js";

function defineMesh() {
  const [connections, channels, positions] = [new Map(), [], new Map()];
  globalThis.mesh = {
    isWhole: (others) => channels.filter((channel) => channel.readyState === "open").length === others,
    heardFrom: () => positions.size,
    async describe(other, remote) {
      if (connections.has(other)) return connections.get(other).setRemoteDescription(remote);
      const connection = new RTCPeerConnection();
      const channel = connection.createDataChannel("", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
      channel.binaryType = "arraybuffer";
      channel.onmessage = ({ data }) => positions.set(other, new Float32Array(data));
      connections.set(other, connection);
      channels.push(channel);
      if (remote) await connection.setRemoteDescription(remote);
      const candidate = new Promise((resolve) => (connection.onicecandidate = resolve));
      await connection.setLocalDescription();
      await candidate;
      return connection.localDescription.toJSON();
    },
  };
  globalThis.walker.onMove = ({ x, y }) => {
    const message = Float32Array.of(x, y, 0);
    for (const channel of channels) if (channel.readyState === "open") channel.send(message);
  };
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
