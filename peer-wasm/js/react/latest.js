import { useInsertionEffect, useRef } from "react";

/**
 * A ref to the value of the last committed render, which is set before any other effect runs.
 * @template T
 * @param {T} value
 */
export function useLatest(value) {
  const ref = useRef(value);
  useInsertionEffect(() => {
    ref.current = value;
  });
  return ref;
}
