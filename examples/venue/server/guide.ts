// A character who is a peer like any visitor. It greets those who arrive, and says where people are.
import { roomAt, sameRoom } from "../web/plan.ts";
import { textOf, type Visitor } from "../web/types.ts";

export function guide(me: Visitor) {
  // The visitor may have gone by the time that it is sent.
  const say = (id: string, text: string) => me.send(id, { text }).catch(() => {});

  async function whereIs(name: string) {
    const [found] = await me.find(name);
    const room = found?.position && roomAt(found.position);
    return room ? `${name} is in the ${room.name}.` : `I have not seen ${name}.`;
  }

  me.on("enter", ({ id, position }) => {
    if (sameRoom(position, me.position)) say(id, 'Welcome! Looking for someone? Ask me "where is NAME?"');
  });

  me.on("message", async ({ from, data }) => {
    const name = textOf(data)?.match(/^where is ([^?]+)/i)?.[1];
    if (name) say(from, await whereIs(name.trim()).catch(() => "I cannot look that up just now."));
  });
}
