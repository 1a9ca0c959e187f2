import { join } from "nearmesh";

import { type Line, type Look, type Note, WORLD } from "../web/types.ts";
import { guide } from "./guide.ts";
import { LOADER_URL } from "./settings.ts";
import { issueToken } from "./tokens.ts";

const me = await join<Look, Line, Note>({
  server: LOADER_URL,
  world: WORLD,
  token: () => issueToken("Guide", "guide"),
  position: { x: 2.5, y: 3.5 },
});
guide(me);
console.log("The guide is in the lobby.");
process.once("SIGINT", () => me.leave());
