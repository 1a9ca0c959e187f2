import { useEffect, useRef } from "react";

import { type Point, step } from "./plan.ts";
import type { Visitor } from "./types.ts";

const METRES_A_SECOND = 4;

/** Walks by the arrow keys, or to the point given to the function that it returns. Nothing here causes a render. */
export function useWalking(me: Visitor) {
  const goal = useRef<Point>(null);

  useEffect(() => {
    const keys = new Set<string>();
    const listening = new AbortController();
    function press({ key, target }: KeyboardEvent) {
      if (target instanceof HTMLInputElement) return;
      keys.add(key);
      goal.current = null;
    }
    addEventListener("keydown", press, listening);
    addEventListener("keyup", ({ key }) => keys.delete(key), listening);
    addEventListener("blur", () => keys.clear(), listening);

    let last = performance.now();
    let frame = requestAnimationFrame(function walk() {
      const now = performance.now();
      const stride = Math.min((now - last) / 1000, 0.1) * METRES_A_SECOND;
      const { position } = me;
      const axis = (less: string, more: string) => Number(keys.has(more)) - Number(keys.has(less));
      const dx = goal.current ? goal.current.x - position.x : axis("ArrowLeft", "ArrowRight");
      const dy = goal.current ? goal.current.y - position.y : axis("ArrowUp", "ArrowDown");
      const distance = Math.hypot(dx, dy);
      const share = Math.min(1, stride / distance);
      if (distance > 0.01 && me.status !== "closed") me.move(step(position, dx * share, dy * share));
      last = now;
      frame = requestAnimationFrame(walk);
    });
    return () => {
      cancelAnimationFrame(frame);
      listening.abort();
    };
  }, [me]);

  return (point: Point) => void (goal.current = point);
}
