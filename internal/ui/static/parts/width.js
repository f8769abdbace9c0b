import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";

/** Returns a ref, and the inner width of the element that is given it: 0 until that is known. */
export function useWidth() {
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    // Drawing inside the callback could resize the element again, which the browser reports as an error.
    const observer = new ResizeObserver(([entry]) => requestAnimationFrame(() => setWidth(Math.floor(entry.contentRect.width))));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return /** @type {const} */ ([frame, width]);
}
