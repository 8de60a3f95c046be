import { type DOMAttributes, useRef } from "react";

/** How far a finger goes before it shows which way it means. */
const SLOP_PX = 8;

interface Touch {
  readonly x: number;
  readonly y: number;
  waiting?: () => void;
  isScroll?: boolean;
}

/**
 * A range input jumps to a finger that only meant to scroll the page. `steady` holds a change back
 * until the finger has tapped or moved sideways.
 */
export function useSteadyTouch() {
  const touch = useRef<Touch>(undefined);
  function release(): void {
    const { waiting, isScroll } = touch.current ?? {};
    touch.current = undefined;
    if (!isScroll) waiting?.();
  }
  const handlers: DOMAttributes<Element> = {
    onPointerDownCapture({ pointerType, clientX: x, clientY: y }) {
      touch.current = pointerType === "touch" ? { x, y } : undefined;
    },
    onPointerMove({ clientX, clientY }) {
      if (!touch.current) return;
      const [across, down] = [clientX - touch.current.x, clientY - touch.current.y].map(Math.abs);
      if (touch.current.isScroll || Math.max(across, down) < SLOP_PX) return;
      if (across > down) release();
      else touch.current.isScroll = true;
    },
    onPointerCancel() {
      if (touch.current) touch.current.isScroll = true;
    },
    // Unlike the pointer's events, these still come once the page has scrolled.
    onTouchEnd: release,
    onTouchCancel: () => (touch.current = undefined),
  };
  /** Says whether it made the change at once. */
  function steady(change: () => void): boolean {
    if (touch.current) touch.current.waiting = change;
    else change();
    return !touch.current;
  }
  return { handlers, steady };
}
