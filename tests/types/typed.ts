// `tsc` fails if a line that is marked as a mistake compiles.
import { type Avatar, type Data, join, type Peer } from "nearmesh";

interface Look {
  name: string;
}
type Action = { kind: "say"; text: string } | { kind: "wave" };
type Ball = { bounces: number };

const server = "http://127.0.0.1:8080";
const me = await join<Look, Action, Ball>({ server, state: { name: "Ada" } });
const [other] = me.nearby();

// @ts-expect-error: the first state has the wrong shape
await join<Look, Action>({ server, state: { name: 1 } });
me.setState({ name: "Grace" });
// @ts-expect-error: a misspelt field
me.setState({ nmae: "Grace" });

other.state?.name satisfies string | undefined;
// @ts-expect-error: the state may not have arrived
other.state.name;
// @ts-expect-error: nor at "enter"
me.on("enter", ({ state }) => state.name);
// @ts-expect-error: this peer may have none
me.state.name;
// @ts-expect-error: no such field
me.get(other.id)?.state?.hue;

await me.send(other.id, { kind: "wave" });
// @ts-expect-error: a message lacks a field
await me.send(other.id, { kind: "say" });
// @ts-expect-error: no such kind of message
await me.broadcast({ kind: "dance" });
me.on("message", ({ data }) => data.kind === "say" && data.text.trim());
// @ts-expect-error: only one kind has text
me.on("message", ({ data }) => data.text);

const ball = await me.objects.create({ position: me.position, state: { bounces: 0 } });
// @ts-expect-error: an object may have no state
ball.state.bounces;
// @ts-expect-error: an avatar's state is not an object's
me.objects.update(ball.id, { state: { name: "Ada" } });

const scores = me.topic<number>("scores");
scores.on("message", ({ data }) => data.toFixed());
// @ts-expect-error: a topic has a type of its own
await scores.broadcast({ kind: "wave" });

// Types that are left out stay loose, and `unknown` demands a check of what strangers send.
(await join<Look>({ server })).on("message", ({ data }) => data.anything);
const wary = await join<Look, unknown>({ server });
await wary.broadcast("anything");
// @ts-expect-error: it has not been checked
wary.on("message", ({ data }) => data.text);

// Typed and untyped code can call each other, and code can be generic.
export const untyped: Peer = me;
export const typed: Peer<Look, Action> = await join({ server });
export const avatars: Avatar[] = me.nearby();
export const dress = <State extends Data>(peer: Peer<State>, state: State) => peer.setState(state);
// @ts-expect-error: a peer of another application
export const foreign: Peer<Ball, Action> = me;
