// The render loop. Many tabs may be visible on a machine with no GPU, and their drawing must not starve their peers.

const ATTENTION_MS = 15_000;
/** The share of the time that drawing may take in a tab which nobody is using. */
const UNATTENDED_SHARE = 0.04;
const LONGEST_REST_MS = 250;
const FRAME_MS = 16;

/** @param {() => void} draw */
export function everyFrame(draw) {
  let attendedUntil = 0;
  for (const type of ["pointermove", "pointerdown", "keydown"]) {
    addEventListener(type, () => (attendedUntil = performance.now() + ATTENTION_MS));
  }
  const frame = () => {
    const began = performance.now();
    draw();
    if (began < attendedUntil) return void requestAnimationFrame(frame);
    // The browser paints after this callback and before the next task, so the cost includes that.
    setTimeout(() => {
      const rest = Math.min((performance.now() - began) / UNATTENDED_SHARE, LONGEST_REST_MS);
      setTimeout(() => requestAnimationFrame(frame), rest - FRAME_MS);
    });
  };
  requestAnimationFrame(frame);
}
