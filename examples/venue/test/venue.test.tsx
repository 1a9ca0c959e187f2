// @vitest-environment happy-dom
import { cleanup, configure, fireEvent, render, screen } from "@testing-library/react";
import { World } from "nearmesh/react";
import { createWorld } from "nearmesh/testing";
import { expect, onTestFinished, test } from "vitest";

import type { Role } from "../web/types.ts";
import { Venue } from "../web/Venue.tsx";

configure({ asyncUtilTimeout: 30_000 });

/** Shows Ada's page. She stands in the lobby with Grace, and Alan is just behind its wall. */
async function enter(role: Role = "guest") {
  const world = createWorld({ size: 28, aoi: 16 });
  onTestFinished(world.close);
  onTestFinished(cleanup);
  const grace = await world.join({ subject: "Grace", position: { x: 5, y: 2 } });
  const alan = await world.join({ subject: "Alan", position: { x: 11, y: 2 } });
  render(
    <World join={(options) => world.join({ ...options, subject: "Ada" })} position={{ x: 9, y: 2 }}>
      <Venue ticket={{ server: "", token: "", name: "Ada", role }} onLeave={() => {}} />
    </World>,
  );
  for (const name of ["Grace", "Alan"]) await screen.findByText(name, { selector: "figcaption" });
  return { grace, alan };
}

function write(text: string, button: string) {
  fireEvent.change(screen.getByLabelText("Your line"), { target: { value: text } });
  fireEvent.click(screen.getByText(button));
}

test("a line reaches the room, and not the other side of a wall", async () => {
  const { grace, alan } = await enter();
  const heard: string[] = [];
  for (const peer of [grace, alan]) peer.on("message", ({ data }) => heard.push(`${peer.subject}: ${data.text}`));
  write("psst", "Say");
  await expect.poll(() => heard).toContain("Grace: psst");

  // Lines keep their order, so the first would have reached Alan before this one.
  alan.move({ x: 8, y: 2 });
  await expect
    .poll(() => screen.getByText("Alan", { selector: "figcaption" }).parentElement?.style.cssText)
    .toMatch(/calc\(8 /);
  write("hello", "Say");
  await expect.poll(() => heard.filter((line) => line.startsWith("Alan"))).toEqual(["Alan: hello"]);
});

test("a stranger's line is shown as text, and one of the wrong shape not at all", async () => {
  const { grace } = await enter();
  await expect.poll(() => grace.nearby().length).toBe(2);
  for (const data of [null, { text: {} }, { text: "<b>hi</b>" }]) await grace.broadcast(data);
  await screen.findByText("<b>hi</b>");
  expect(screen.getByRole("log").textContent).toBe("Grace <b>hi</b>");
});

test("a note is stored, seen by others, and taken down by its writer", async () => {
  const { grace } = await enter();
  write("Back at five", "Pin as a note");
  await expect
    .poll(() => grace.objects.nearby())
    .toMatchObject([{ state: { text: "Back at five" }, persistent: true }]);
  fireEvent.click(await screen.findByLabelText("Take down"));
  await expect.poll(() => grace.objects.nearby()).toEqual([]);
});

test.each([
  ["guest", 0],
  ["host", 2],
] as const)("a %s sees who is online, with %i buttons to kick", async (role, count) => {
  await enter(role);
  await screen.findByText("Online: 3");
  expect(screen.queryAllByText("Kick")).toHaveLength(count);
});
