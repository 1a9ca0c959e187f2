// Code that gives `join` no types, as all code did before it took them. It must go on compiling.
import { join } from "nearmesh";
import type { Avatar, Data, Events, JoinOptions, Message, NewObject, Objects, Peer, SharedObject } from "nearmesh";

const server = "http://127.0.0.1:8080";

// The first state says nothing about later ones, or about those of others.
const me = await join({ server, state: { name: "Ada" } });
me.setState({ hue: 3 });
me.setState("away");
me.state.anything.at.all;
me.nearby()[0].state.hue.toFixed();
me.on("enter", (avatar) => me.send(avatar.id, avatar.state.name));
me.on("message", ({ data }) => data.text.trim());
await me.broadcast(new Uint8Array(3));
const ball = await me.objects.create({ position: me.position, state: { colour: "red" } });
me.objects.update(ball.id, { state: ball.state.bounces + 1 });

// The types' names need no arguments.
const options: JoinOptions = { server, state: [1, 2] };
const peer: Peer = await join(options);
const objects: Objects = peer.objects;
export const nameOf = (avatar: Avatar): string => avatar.state.name;
export const textOf = (message: Message): string => message.data.text;
export const colourOf = (object: SharedObject): string => object.state.colour;
export const create = (object: NewObject) => objects.create(object);
export const tell = (id: string, data: Data) => peer.send(id, data);
export const listen = <Name extends keyof Events>(name: Name, listener: (value: Events[Name]) => void) =>
  peer.on(name, listener);

// Types that are derived from `join` are as loose.
export const derived = (other: Awaited<ReturnType<typeof join>>): string => other.state.name;
export const derivedOptions: Parameters<typeof join>[0] = options;
export const several: Peer[] = await Promise.all([options, options].map(join));

// @ts-expect-error: what cannot be sent is still refused
me.setState(undefined);
// @ts-expect-error: in a message too
me.broadcast(1n);
// @ts-expect-error: and a server is still needed
await join({ world: "main" });
