// A Colyseus room in which every player has a position, and a page with the client. `node room.js HOST PLAYERS`
// prints its URL once so many are in it.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { Room, Server } from "@colyseus/core";
import { schema } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { Client } from "colyseus.js";

const [host, players] = process.argv.slice(2);
const CLIENT = readFileSync(new URL("node_modules/colyseus.js/dist/colyseus.js", import.meta.url));
const PAGE = '<!doctype html><title>room</title><link rel="icon" href="data:,"><script src="/client.js"></script>';

const Player = schema({ x: "number", y: "number" });
const State = schema({ players: { map: Player } });

class Plaza extends Room {
  state = new State();

  onCreate() {
    this.onMessage("move", ({ sessionId }, { x, y }) => Object.assign(this.state.players.get(sessionId), { x, y }));
  }

  onJoin({ sessionId }, { x, y }) {
    this.state.players.set(sessionId, new Player({ x, y }));
  }

  onLeave({ sessionId }) {
    this.state.players.delete(sessionId);
  }
}

const http = createServer(({ url }, response) => {
  const [type, body] = url === "/client.js" ? ["text/javascript", CLIENT] : ["text/html", PAGE];
  response.writeHead(200, { "content-type": type }).end(body);
});
const server = new Server({ transport: new WebSocketTransport({ server: http }), greet: false });
server.define("plaza", Plaza);
await server.listen(0, host);

const url = `http://${host}:${http.address().port}`;
for (let x = 0; x < Number(players); x++) await new Client(url).joinOrCreate("plaza", { x, y: 0 });
console.log(url);
