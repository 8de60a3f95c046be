import type { ReactNode } from "react";
import type { SliderRange } from "../store/document.ts";
import { NumberField } from "./Field.tsx";

interface Props {
  readonly range: SliderRange;
  readonly onChange: (range: SliderRange) => void;
}

/** Rows of a `.form` that set how far a slider reaches. */
export function RangeForm({ range, onChange }: Props): ReactNode {
  const change = (next: SliderRange) =>
    next.min < next.max ? onChange(next) : "The slider must end above its start.";
  return (
    <>
      <label>
        <span>Slider from</span>
        <NumberField
          patient
          label="Slider from"
          value={range.min}
          onCommit={(min) => change({ ...range, min })}
        />
      </label>
      <label>
        <span>Slider to</span>
        <NumberField
          patient
          label="Slider to"
          value={range.max}
          onCommit={(max) => change({ ...range, max })}
        />
      </label>
      <label>
        <span>Logarithmic</span>
        <input
          type="checkbox"
          checked={range.log === true && range.min > 0}
          disabled={range.min <= 0}
          onChange={({ target }) => onChange({ ...range, log: target.checked })}
        />
      </label>
    </>
  );
}
