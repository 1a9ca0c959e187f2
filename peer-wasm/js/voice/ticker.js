/**
 * Calls `tick` every `period` ms until the returned function is called. A hidden tab's own timers fire once a second at
 * best, so a worker's take over, unless the page's policy forbids one.
 * @param {number} period
 * @param {() => void} tick
 */
export function startTicker(period, tick) {
  const fallback = setInterval(tick, period);
  // It waits to be asked each time, so that ticks do not pile up behind a busy page.
  const source = `onmessage = () => setTimeout(() => postMessage(0), ${period})`;
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  /** @type {Worker | undefined} */
  let worker;
  try {
    worker = new Worker(url);
    worker.onmessage = () => {
      clearInterval(fallback);
      worker?.postMessage(0);
      tick();
    };
    worker.postMessage(0);
  } catch {
    // The fallback goes on.
  }
  return () => {
    clearInterval(fallback);
    if (worker) worker.onmessage = null;
    worker?.terminate();
    URL.revokeObjectURL(url);
  };
}
