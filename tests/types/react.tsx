import { useMessage, useNearby, useObjects, usePeer, World } from "nearmesh/react";
import { createWorld } from "nearmesh/testing";

type Look = { name: string };

const world = createWorld();
export const worlds = [
  <World server="/" state={{ name: "Ada" }} onError={({ code }) => code === "refused"} />,
  <World join={world.join}>children</World>,
  // @ts-expect-error: it needs a server or a `join`
  <World world="main" />,
  // @ts-expect-error: the state has the wrong shape
  <World<Look> server="/" state={{ name: 1 }} />,
];

export function Mistakes() {
  const me = usePeer<Look>();
  me?.setState({ name: "Ada" });
  // @ts-expect-error: there is no peer until it has joined
  me.id;
  // @ts-expect-error: the state may not have arrived
  useNearby<Look>().map(({ state }) => state.name);
  // @ts-expect-error: the list belongs to the hook
  useObjects().sort();
  // @ts-expect-error: no such field
  useMessage<{ text: string }>(({ data }) => data.txt);
  return useNearby().map(({ state }) => state.anything);
}
