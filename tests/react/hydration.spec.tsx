// @vitest-environment happy-dom
import { render, screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";

import { HTML, page } from "./page.tsx";
import { HERE, testWorld } from "./support.tsx";

test("the server's HTML is hydrated with no mismatch, and then joins", async () => {
  const { world, join } = testWorld();
  const other = await world.join({ position: HERE });
  await other.objects.create({ position: HERE });
  const container = document.body.appendChild(document.createElement("div"));
  // eslint-disable-next-line no-restricted-properties -- a constant
  container.innerHTML = HTML;
  const [served, onRecoverableError] = [container.firstChild, vi.fn()];

  render(page({ join }), { container, hydrate: true, onRecoverableError });
  expect(await screen.findByText("online, 1 near, 1 things")).toBe(served);
  expect(onRecoverableError).not.toHaveBeenCalled();
  expect(join).toHaveBeenCalledOnce();
});
