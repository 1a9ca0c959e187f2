import { setImmediate } from "node:timers/promises";

import { renderToString } from "react-dom/server";
import { expect, test, vi } from "vitest";

import { HTML, page } from "./page.tsx";

test("a server with no DOM renders the children, with no join and no warning", async () => {
  expect(typeof window).toBe("undefined");
  const [join, complain] = [vi.fn(), vi.spyOn(console, "error")];
  expect(renderToString(page({ join }))).toBe(HTML);
  await setImmediate();
  expect(join).not.toHaveBeenCalled();
  expect(complain).not.toHaveBeenCalled();
});
