// @vitest-environment happy-dom
import { render, screen } from "@testing-library/react";
import type { JoinOptions } from "nearmesh";
import { usePeer, World } from "nearmesh/react";
import { Activity, Component, type ReactNode, StrictMode, useEffect } from "react";
import { expect, test, vi } from "vitest";

import { HERE, Status, testWorld, tokenFor, until } from "./support.tsx";

test("under StrictMode it joins once, and leaves when it unmounts", async () => {
  const { world, join, peers } = testWorld();
  const watcher = await world.join({ position: HERE });
  const { unmount } = render(
    <StrictMode>
      <World join={join} position={HERE} state={{ name: "Ada" }}>
        <Status />
      </World>
    </StrictMode>,
  );
  screen.getByText("joining");
  await screen.findByText("online");
  await until(() => watcher.get(peers[0].id)?.state?.name === "Ada");
  expect(join).toHaveBeenCalledOnce();
  unmount();
  await until(() => watcher.nearby().length === 0);
  expect(peers[0].status).toBe("closed");
});

test("new objects and functions among its props do not make it join again", async () => {
  const { join, peers } = testWorld();
  const page = (user: string) => (
    <World
      server={new URL("http://127.0.0.1/")}
      join={(options) => join(options)}
      position={{ ...HERE }}
      state={{ name: "Ada" }}
      token={() => tokenFor(user)}
      onError={() => {}}
    >
      <Status />
    </World>
  );
  const { rerender } = render(page("ada"));
  await screen.findByText("online");
  const setState = vi.spyOn(peers[0], "setState");
  rerender(page("grace"));
  screen.getByText("online");
  const askToken = join.mock.calls[0][0].token as () => string;
  expect(await askToken()).toBe(tokenFor("grace"));
  expect(join).toHaveBeenCalledOnce();
  expect(setState).not.toHaveBeenCalled();
});

test("it passes on changes of state and aoi, also those made while it joins", async () => {
  const { join, peers } = testWorld();
  let admit: (() => void) | undefined;
  const slowly = (options: JoinOptions) => new Promise<void>((resolve) => (admit = resolve)).then(() => join(options));
  const { rerender } = render(<World join={slowly} state="first" />);
  await until(() => admit);
  rerender(<World join={slowly} state="second" aoi={25} />);
  admit!();
  await until(() => peers[0]?.state === "second");
  expect(peers[0].aoi).toBe(25);
  rerender(<World join={slowly} state={{ third: true }} />);
  expect([peers[0].state, peers[0].aoi]).toEqual([{ third: true }, peers[0].world.aoi]);
});

test("another token makes it join again, and no effect is left with a closed peer", async () => {
  const { join, peers } = testWorld();
  const seen: string[] = [];
  function Child() {
    const me = usePeer();
    useEffect(() => {
      if (!me) return;
      seen.push(`${me.subject} comes ${me.status}`);
      return () => void seen.push(`${me.subject} goes ${me.status}`);
    }, [me]);
    return null;
  }
  const page = (user: string) => <World join={join} token={tokenFor(user)} children={<Child />} />;
  const { rerender, unmount } = render(page("ada"));
  await until(() => seen.length === 1);
  rerender(page("grace"));
  await until(() => seen.length === 3);
  unmount();
  expect(seen).toEqual(["ada comes online", "ada goes online", "grace comes online", "grace goes online"]);
  await until(() => peers.every(({ status }) => status === "closed"));
});

test("remounts leave one avatar, also those that come in the middle of a join", async () => {
  const { world, join, peers } = testWorld();
  const watcher = await world.join({ position: HERE });
  const unabortable = (options: JoinOptions) => join({ ...options, signal: undefined });
  const page = (key: number) => <World key={key} join={unabortable} position={HERE} children={<Status />} />;
  const { rerender } = render(page(0));
  await screen.findByText("online");
  for (let key = 1; key <= 5; key++) {
    rerender(page(key));
    await null;
  }
  await screen.findByText("online");
  await until(() => peers.length === 6 && peers.filter(({ status }) => status !== "closed").length === 1);
  const { id } = peers.find(({ status }) => status !== "closed")!;
  await until(() => watcher.nearby().length === 1 && watcher.get(id));
});

test("effects that run again on kept state, as in a hidden Activity, get a new peer", async () => {
  const { join, peers } = testWorld();
  const page = (mode: "visible" | "hidden") => (
    <Activity mode={mode}>
      <World join={join} children={<Status />} />
    </Activity>
  );
  const { rerender } = render(page("visible"));
  await screen.findByText("online");
  rerender(page("hidden"));
  await until(() => peers[0].status === "closed");
  rerender(page("visible"));
  screen.getByText("joining");
  await screen.findByText("online");
  expect(peers.map(({ status }) => status)).toEqual(["closed", "online"]);
});

test("onError gets a kick and a refusal, and usePeer shows the status", async () => {
  const { world, join, peers } = testWorld();
  const details: unknown[] = [];
  const page = (key: number) => (
    <World key={key} join={join} token={tokenFor("ada")} onError={({ detail }) => details.push(detail)}>
      <Status />
    </World>
  );
  const { rerender } = render(page(0));
  await screen.findByText("online");
  world.kick(peers[0].id);
  await screen.findByText("closed");
  world.ban("ada");
  rerender(page(1));
  await until(() => details.length === 2);
  expect(details).toEqual(["kicked", "banned"]);
});

class Boundary extends Component<{ children: ReactNode }> {
  state = { message: "" };
  static getDerivedStateFromError = ({ message }: Error) => ({ message });
  render = () => this.state.message || this.props.children;
}

test.each([
  ["a failed join with no onError", <World server={undefined!} />, /join needs a server/],
  ["a hook outside a World", <Status />, /usePeer must be called in a component inside <World>/],
])("%s goes to the error boundary", async (_, page, message) => {
  render(<Boundary>{page}</Boundary>, { onCaughtError() {} });
  await screen.findByText(message);
});
