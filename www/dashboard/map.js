// The map's motion and controls.
/** @import { Live, Point } from "./live.js" */
import { byId, setText } from "../page.js";
import { Camera } from "./camera.js";
import { paint } from "./paint.js";

/** Avatars glide from one frame's place to the next, unless there is so much to draw that the page would stutter. */
const GLIDE_MS = 1000;
const GLIDE_STEP_MS = 66;
const MOST_SHAPES_GLIDING = 1200;
const PICK_PIXELS = 18;
const DRAG_PIXELS = 4;

export class WorldView {
  #canvas = byId("map", HTMLCanvasElement);
  #layers = new Map([...byId("layers").querySelectorAll("input")].map((box) => [box.name, box]));
  /** @type {{ live: Live, camera: Camera, from: Point[], since: number } | null} */
  #shown = null;
  /** @type {Point[]} */
  #objects = [];
  #drawing = false;
  #glideTimer = 0;
  #lookTimer = 0;
  #onLook;

  /**
   * @param {() => void} onLook Called when another part of the world has come on screen.
   * @param {(peer: string | null) => void} onChoose
   */
  constructor(onLook, onChoose) {
    this.#onLook = onLook;
    new ResizeObserver(() => this.#redraw()).observe(this.#canvas);
    byId("layers").addEventListener("change", () => this.#redraw());
    byId("zoom-in").addEventListener("click", () => this.#steer((camera) => camera.zoom(2)));
    byId("zoom-out").addEventListener("click", () => this.#steer((camera) => camera.zoom(0.5)));
    byId("fit-world").addEventListener("click", () => this.#steer((camera) => camera.zoom(0)));
    byId("fit-crowd").addEventListener("click", () => this.#steer((camera) => lookAtCrowd(camera, this.#places())));
    this.#followPointer(onChoose);
  }

  /** The ground on screen, unless that is the whole world. */
  get query() {
    const camera = this.#shown?.camera;
    if (!camera?.zoomed) return {};
    const [[x0, y0], [x1, y1]] = [
      camera.toGround([0, 0]),
      camera.toGround([this.#canvas.clientWidth, this.#canvas.clientHeight]),
    ];
    return { x0, y0, x1, y1 };
  }

  /** @param {Live} live */
  show(live) {
    const { world, map } = live;
    const before = JSON.stringify(this.#shown?.live.world) === JSON.stringify(world) ? this.#shown : null;
    const shapes = map.avatars.length + map.links.length + map.misses.length;
    const glides = before && shapes <= MOST_SHAPES_GLIDING && !matchMedia("(prefers-reduced-motion)").matches;
    const earlier = new Map(glides ? this.#places().map((at, index) => [before.live.map.avatars[index][0], at]) : []);
    const from = map.avatars.map(([id, x, y]) => earlier.get(id) ?? /** @type {Point} */ ([x, y]));
    const camera = before?.camera ?? new Camera(this.#canvas, world);
    this.#shown = { live, camera, from, since: glides ? performance.now() : -Infinity };

    const absent = { regions: !world.method.startsWith("cover"), cells: world.method !== "von" };
    for (const [layer, hidden] of Object.entries(absent)) {
      this.#layers.get(layer)?.parentElement?.toggleAttribute("hidden", hidden);
    }
    setText(byId("map-note"), `${live.delay_seconds} s behind${map.links_sampled ? ", a sample of the links" : ""}`);
    this.#redraw();
  }

  /** @param {Point[]} places Of the stored objects. */
  showObjects(places) {
    this.#objects = places;
    this.#redraw();
  }

  /** @param {string} peer Is brought on screen. */
  reveal(peer) {
    const avatar = this.#shown?.live.map.avatars.find(([id]) => id === peer);
    if (avatar) this.#steer((camera) => camera.look([avatar[1], avatar[2]]));
    this.#canvas.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  /** @returns {Point[]} */
  #places() {
    if (!this.#shown) return [];
    const { live, from, since } = this.#shown;
    const left = Math.max(0, 1 - (performance.now() - since) / GLIDE_MS);
    return live.map.avatars.map(([, x, y], index) => [
      x + (from[index][0] - x) * left,
      y + (from[index][1] - y) * left,
    ]);
  }

  #redraw() {
    if (this.#drawing) return;
    this.#drawing = true;
    requestAnimationFrame(() => {
      this.#drawing = false;
      if (!this.#shown) return;
      const { camera, live, since } = this.#shown;
      this.#canvas.classList.toggle("zoomed", camera.zoomed);
      paint(camera, live, this.#places(), this.#objects, (layer) => this.#layers.get(layer)?.checked === true);
      if (performance.now() < since + GLIDE_MS) this.#redrawSoon();
    });
  }

  #redrawSoon() {
    clearTimeout(this.#glideTimer);
    this.#glideTimer = setTimeout(() => this.#redraw(), GLIDE_STEP_MS);
  }

  /** @param {(camera: Camera) => void} move */
  #steer(move) {
    if (this.#shown) move(this.#shown.camera);
    this.#redraw();
    clearTimeout(this.#lookTimer);
    this.#lookTimer = setTimeout(this.#onLook, 150);
  }

  /** @param {(peer: string | null) => void} onChoose */
  #followPointer(onChoose) {
    const canvas = this.#canvas;
    /** @type {{ last: Point, travelled: number } | null} */
    let press = null;
    /** @type {(event: MouseEvent) => Point} */
    const pixel = ({ offsetX, offsetY }) => [offsetX, offsetY];
    canvas.addEventListener("pointerdown", (event) => {
      if (event.isPrimary) press = { last: pixel(event), travelled: 0 };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!press || !event.isPrimary || !event.buttons) return;
      const [across, down] = [event.offsetX - press.last[0], event.offsetY - press.last[1]];
      press = { last: pixel(event), travelled: press.travelled + Math.hypot(across, down) };
      this.#steer((camera) => {
        camera.look([camera.centre[0] - across / camera.scale, camera.centre[1] - down / camera.scale]);
      });
    });
    canvas.addEventListener("click", (event) => {
      if (press && press.travelled < DRAG_PIXELS) onChoose(this.#pick(pixel(event)));
    });
    canvas.addEventListener("dblclick", (event) =>
      this.#steer((camera) => camera.zoom(2, camera.toGround(pixel(event)))),
    );
    // A pinch on a touchpad comes as the wheel with Ctrl. The plain wheel is left to scroll the page.
    canvas.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        const factor = Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 100);
        this.#steer((camera) => camera.zoom(factor, camera.toGround(pixel(event))));
      },
      { passive: false },
    );
  }

  /** @param {Point} pixel */
  #pick(pixel) {
    if (!this.#shown) return null;
    const { camera, live } = this.#shown;
    const [x, y] = camera.toGround(pixel);
    const distances = this.#places().map((at) => Math.hypot(at[0] - x, at[1] - y));
    const nearest = distances.reduce((least, distance) => Math.min(least, distance), PICK_PIXELS / camera.scale);
    return live.map.avatars[distances.indexOf(nearest)]?.[0] ?? null;
  }
}

/**
 * Looks at the fullest square of two AOIs' width, and at those who stand around it.
 * @param {Camera} camera
 * @param {Point[]} places
 */
function lookAtCrowd(camera, places) {
  const side = 2 * camera.world.aoi;
  /** @type {Map<string, Point[]>} */
  const squares = new Map();
  for (const at of places) {
    const key = at.map((metres) => Math.floor(metres / side)).join();
    if (!squares.get(key)?.push(at)) squares.set(key, [at]);
  }
  const [fullest] = [...squares.values()].sort((a, b) => b.length - a.length);
  if (!fullest) return;
  const seed = middle(fullest);
  const crowd = places.filter(([x, y]) => Math.hypot(x - seed[0], y - seed[1]) < side);
  const [x, y] = middle(crowd);
  const reaches = crowd.map((at) => Math.hypot(at[0] - x, at[1] - y)).sort((a, b) => a - b);
  camera.look([x, y], Math.max(side / 2, 2.5 * reaches[Math.floor(reaches.length * 0.9)]));
}

/** @type {(places: Point[]) => Point} */
function middle(places) {
  const mean = (/** @type {number} */ axis) => places.reduce((sum, at) => sum + at[axis], 0) / places.length;
  return [mean(0), mean(1)];
}
