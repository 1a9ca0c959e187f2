// What the page, the server and the guide agree on.
import type { Peer } from "nearmesh";

export const WORLD = "venue";
export const MAX_NAME = 20;
export const MAX_TEXT = 140;

export type Role = "guest" | "host" | "guide";
/** What logging in gives. */
export type Ticket = { server: string; token: string; name: string; role: Role };

/** An avatar's state, a message, and an object's state. */
export type Look = { microphone: boolean };
export type Line = { text: string };
export type Note = { text: string };
export type Visitor = Peer<Look, Line, Note>;

/** Types bind this program only. A stranger's may send anything, so check before showing it. */
export const textOf = (value: Line | Note | undefined) =>
  typeof value?.text === "string" ? value.text.slice(0, MAX_TEXT) : undefined;
