import { type CSSProperties, type KeyboardEvent, type ReactNode, useRef, useState } from "react";
import type { SliderRange } from "../store/document.ts";
import { bursts } from "../store/history.ts";
import { during } from "../store/store.ts";
import { fractionOf, stepFrom, valueAt } from "./slider-scale.ts";
import { useSteadyTouch } from "./useSteadyTouch.ts";

const POSITIONS = 1000;

const KEY_STEPS: Readonly<Record<string, number>> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
};

interface Props {
  readonly label: string;
  readonly value: number;
  readonly range: SliderRange;
  readonly whole: boolean;
  /** The part past it is hatched. */
  readonly limit?: number | undefined;
  /** `direction` is -1 or 1 for a key, and 0 for the pointer. */
  readonly onChange: (value: number, direction: number) => void;
}

export function Slider({ label, value, range, whole, limit, onChange }: Props): ReactNode {
  const fraction = fractionOf(range, value);
  const position = Math.round(fraction * POSITIONS);
  const drag = useRef<object>(undefined);
  const [burst] = useState(bursts);
  const { handlers, steady } = useSteadyTouch();
  // The input's own steps are a thousandth of the track, which may not reach the next value.
  function onKeyDown(event: KeyboardEvent) {
    drag.current = undefined;
    const steps = KEY_STEPS[event.key];
    if (!steps) return;
    event.preventDefault();
    during(burst(), () => onChange(stepFrom(range, value, steps, whole), Math.sign(steps)));
  }
  return (
    <span className="slider" style={{ "--filled": `${100 * fraction}%` } as CSSProperties}>
      <input
        type="range"
        aria-label={label}
        aria-valuetext={String(value)}
        max={POSITIONS}
        value={position}
        onChange={({ target }) => {
          const next = valueAt(range, target.valueAsNumber / POSITIONS, whole);
          const change = () => during(drag.current ?? burst(), () => onChange(next, 0));
          if (!steady(change)) target.valueAsNumber = position;
        }}
        {...handlers}
        onPointerDown={() => (drag.current = {})}
        onKeyDown={onKeyDown}
      />
      {limit !== undefined && limit < range.max && (
        <span className="slider-beyond" style={{ left: `${100 * fractionOf(range, limit)}%` }} />
      )}
    </span>
  );
}
