// What the demo and the dashboard both need from the DOM.

/**
 * The page's element with this id.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof (type ?? HTMLElement))) throw new Error(`The page lacks #${id}`);
  return /** @type {T} */ (found);
}

/**
 * A new element. Strings among its children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Changes an element's text only if it differs, which spares a layout and keeps a selection.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @type {Map<string, string>} */
const themeValues = new Map();

/**
 * A custom property of style.css, such as "direct" or "font", for use on a canvas.
 * @param {string} name
 */
export function theme(name) {
  const value = themeValues.get(name) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  themeValues.set(name, value);
  return value;
}

/**
 * Matches a canvas to its size on the screen and clears it. The pen and the size are in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function freshCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

/**
 * A duration in the unit that reads best.
 * @param {number | null | undefined} ms
 */
export function formatMs(ms) {
  if (ms == null) return "–";
  return ms < 999.5 ? `${ms.toFixed(ms < 9.95 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
