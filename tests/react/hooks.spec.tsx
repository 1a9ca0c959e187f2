// @vitest-environment happy-dom
import { render, screen } from "@testing-library/react";
import type { JoinOptions, Peer } from "nearmesh";
import { useMessage, useNearby, useObjects, usePeer, World } from "nearmesh/react";
import { Profiler, type ReactNode, StrictMode } from "react";
import { expect, onTestFinished, test, vi } from "vitest";

import { HERE, testWorld, until } from "./support.tsx";

function Names() {
  const names = useNearby().map(({ state, claims }) => [state?.name, claims?.role].filter(Boolean).join(" the "));
  return <p>near: [{names.sort().join()}]</p>;
}

function Things() {
  const me = usePeer();
  const things = useObjects().map(({ state, owner }) => (owner === me?.id ? `my ${state}` : state));
  return <p>things: [{things.join()}]</p>;
}

/** Renders `children` in a world where `other` stands already. `commits` counts their renders. */
async function show(children: ReactNode) {
  const { world, join, peers } = testWorld();
  const other = await world.join({ position: HERE, state: { name: "Ada" } });
  const commits = vi.fn();
  const page = (children: ReactNode) => (
    <StrictMode>
      <World join={join} position={HERE} onError={() => {}}>
        <Profiler id="children" onRender={commits} children={children} />
      </World>
    </StrictMode>
  );
  const { rerender } = render(page(children));
  await until(() => peers[0]?.get(other.id)?.state && other.get(peers[0].id));
  return { world, me: peers[0], other, commits, replace: (children: ReactNode) => rerender(page(children)) };
}

/** Makes 20 moves, and waits for each to arrive, so that none is merged with the next. */
async function moveAbout(move: (position: typeof HERE) => void, seen: () => { position: typeof HERE } | undefined) {
  for (let x = HERE.x + 0.25; x <= HERE.x + 5; x += 0.25) {
    move({ x, y: HERE.y });
    await until(() => seen()?.position.x === x);
  }
}

test("useNearby follows entries, states, claims and exits", async () => {
  const { world, other } = await show(<Names />);
  await screen.findByText("near: [Ada]");
  const host = await world.join({ position: HERE, state: { name: "Bo" }, subject: "bo", claims: { role: "host" } });
  await screen.findByText("near: [Ada,Bo the host]");
  other.setState({ name: "Al" });
  await screen.findByText("near: [Al,Bo the host]");
  await host.leave();
  await screen.findByText("near: [Al]");
  other.move({ x: 100, y: 100 });
  await screen.findByText("near: []");
});

test("useNearby does not render for moves", async () => {
  const { me, other, commits } = await show(<Names />);
  await screen.findByText("near: [Ada]");
  commits.mockClear();
  await moveAbout(other.move, () => me.get(other.id));
  expect(commits).not.toHaveBeenCalled();
  other.setState({ name: "Al" });
  await screen.findByText("near: [Al]");
  expect(commits).toHaveBeenCalledOnce();
});

test("useObjects follows creation, state, owner and removal, and does not render for moves", async () => {
  const { me, other, commits } = await show(<Things />);
  const { id } = await other.objects.create({ position: HERE, state: "ball" });
  await screen.findByText("things: [ball]");
  commits.mockClear();
  await moveAbout(
    (position) => other.objects.update(id, { position }),
    () => me.objects.get(id),
  );
  expect(commits).not.toHaveBeenCalled();
  other.objects.update(id, { state: "cube" });
  await screen.findByText("things: [cube]");
  await me.objects.claim(id);
  await screen.findByText("things: [my cube]");
  await me.objects.remove(id);
  await screen.findByText("things: []");
});

test("with `moves`, both follow positions", async () => {
  function Places() {
    const all = [...useNearby({ moves: true }), ...useObjects({ moves: true })];
    return <p>at {all.map(({ position }) => position.x).join()}</p>;
  }
  const { other } = await show(<Places />);
  const { id } = await other.objects.create({ position: HERE });
  await screen.findByText("at 20,20");
  other.move({ x: 21, y: 20 });
  other.objects.update(id, { position: { x: 22, y: 20 } });
  await screen.findByText("at 21,22");
});

test("a list that mounts late is full at once, and empties when the peer closes", async () => {
  const { world, me, replace, commits } = await show(null);
  commits.mockClear();
  replace(<Names />);
  screen.getByText("near: [Ada]");
  expect(commits).toHaveBeenCalledOnce();
  world.kick(me.id);
  await screen.findByText("near: []");
});

function Listener({ onMessage }: { onMessage: (data: unknown) => void }) {
  useMessage(({ data }) => onMessage(data));
  return null;
}

test("useMessage calls the newest listener once for each message, until it unmounts", async () => {
  const [first, second] = [vi.fn(), vi.fn()];
  const { me, other, replace } = await show(<Listener onMessage={first} />);
  const arrived: unknown[] = [];
  me.on("message", ({ data }) => arrived.push(data));
  for (const [data, next] of [
    [1, <Listener onMessage={second} />],
    [2, null],
    [3, null],
  ] as const) {
    await other.send(me.id, data);
    await until(() => arrived.includes(data));
    replace(next);
  }
  expect([first.mock.calls, second.mock.calls]).toEqual([[[1]], [[2]]]);
});

test("messages that come between the join and the render are kept, and one that throws stops nothing", async () => {
  const { join } = testWorld();
  // The gap is too short to hit with a real message, so these two are handed to the first listener as it subscribes.
  async function joinAndBeGreeted(options: JoinOptions): Promise<Peer> {
    const peer = await join(options);
    const { on } = peer;
    vi.spyOn(peer, "on").mockImplementationOnce((name, listener: (value: any) => void) => {
      for (const data of ["bad", "hello"]) listener({ from: "someone", data });
      return on(name, listener);
    });
    return peer;
  }
  const reported = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => reported.mockRestore());
  const onMessage = vi.fn((data) => {
    if (data === "bad") throw new Error("unexpected");
  });
  const OnceJoined = () => usePeer() && <Listener onMessage={onMessage} />;
  render(
    <StrictMode>
      <World join={joinAndBeGreeted} children={<OnceJoined />} />
    </StrictMode>,
  );
  await until(() => onMessage.mock.calls.length > 0);
  expect(onMessage.mock.calls).toEqual([["bad"], ["hello"]]);
  expect(reported.mock.calls).toEqual([[new Error("unexpected")]]);
});
