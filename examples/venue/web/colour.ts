/** The same colour for a name on every page. */
export function colourOf(name = "") {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return `oklch(0.55 0.16 ${hue})`;
}
