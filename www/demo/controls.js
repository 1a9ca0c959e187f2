// The visitor's hands: keys, pointer, autopilot, name and AOI.
/** @import { Peer } from "../nearmesh.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Walker } from "./walker.js" */
import { byId } from "../page.js";
import { LONGEST_NAME, randomName } from "./names.js";

/** By the keys' places, so that they form a cross on every layout. */
const KEYS = {
  left: ["ArrowLeft", "KeyA"],
  right: ["ArrowRight", "KeyD"],
  up: ["ArrowUp", "KeyW"],
  down: ["ArrowDown", "KeyS"],
};

/**
 * @param {Walker} walker
 * @param {Scene} scene
 * @param {boolean} autopilot
 */
export function bindWalking(walker, scene, autopilot) {
  const button = byId("autopilot");
  const setAutopilot = (/** @type {boolean} */ on) => {
    Object.assign(walker, { autopilot: on, target: null });
    button.setAttribute("aria-pressed", String(on));
  };
  const takeOver = () => {
    setAutopilot(false);
    byId("hint").hidden = true;
  };
  setAutopilot(autopilot);
  button.onclick = () => setAutopilot(!walker.autopilot);

  scene.canvas.onpointerdown = scene.canvas.onpointermove = (event) => {
    const point = scene.pointAt(event.offsetX, event.offsetY);
    if (event.buttons !== 1 || !point) return;
    takeOver();
    walker.headFor(point);
  };

  /** @type {Set<string>} */
  const held = new Set();
  const steer = () => {
    const pull = (/** @type {string[]} */ codes) => Number(codes.some((code) => held.has(code)));
    walker.advance();
    walker.direction = [pull(KEYS.right) - pull(KEYS.left), pull(KEYS.down) - pull(KEYS.up)];
  };
  addEventListener("keydown", (event) => {
    const { target, code } = event;
    const meantForField = target instanceof HTMLInputElement && (target.type !== "range" || code.startsWith("Arrow"));
    if (meantForField || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!Object.values(KEYS).flat().includes(code)) return;
    event.preventDefault();
    takeOver();
    held.add(code);
    steer();
  });
  addEventListener("keyup", ({ code }) => held.delete(code) && steer());
  // A key that is released in another window sends no event here.
  addEventListener("blur", () => {
    held.clear();
    steer();
  });
}

/**
 * Returns the function that gives the visitor's name.
 * @param {Peer} me
 */
export function bindName(me) {
  const given = randomName();
  const field = Object.assign(byId("name", HTMLInputElement), {
    value: given,
    placeholder: given,
    maxLength: LONGEST_NAME,
  });
  const name = () => field.value.trim() || given;
  const announce = () => {
    me.setState({ name: name() });
    document.title = `${name()} · nearmesh`;
  };
  field.oninput = announce;
  field.onchange = () => field.blur();
  announce();
  return name;
}

/** @param {Peer} me */
export function bindAoi(me) {
  const { aoi, maxAoi } = me.world;
  const slider = byId("aoi", HTMLInputElement);
  Object.assign(slider, { min: Math.min(aoi, 1), max: maxAoi, value: aoi });
  const show = () => (byId("aoi-value").textContent = `${me.aoi.toFixed(1)} m`);
  slider.oninput = () => {
    me.setAoi(slider.valueAsNumber);
    show();
  };
  show();
}
