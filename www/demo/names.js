// Names come from strangers: any state may arrive, of any type and length.

export const LONGEST_NAME = 32;

const COLOURS = ["Amber", "Azure", "Coral", "Golden", "Indigo", "Ivory", "Jade", "Olive", "Ruby", "Silver", "Teal"];
const ANIMALS = ["Badger", "Crane", "Finch", "Fox", "Hare", "Heron", "Lynx", "Moth", "Otter", "Owl", "Seal", "Wren"];

export function randomName() {
  return [COLOURS, ANIMALS].map((words) => words[Math.floor(Math.random() * words.length)]).join(" ");
}

/** @type {(text: string, length: number) => string} */
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** @param {{ id: string, state?: unknown, subject?: string | null }} avatar */
export function nameOf({ id, state, subject }) {
  const chosen = Object(state).name;
  return shorten((typeof chosen === "string" && chosen.trim()) || subject || `#${id.slice(0, 4)}`, LONGEST_NAME);
}
