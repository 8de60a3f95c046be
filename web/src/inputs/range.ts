import type { Port } from "@refinery/ir";
import { type DType, DTYPES, integerRange, isInteger } from "@refinery/tensor";
import type { InputChoice, SliderRange } from "../store/document.ts";
import { setInput } from "../store/store.ts";
import { parseNumber } from "../ui/format.ts";
import { including } from "../ui/slider-scale.ts";

/** The least of 1, 2, 5, 10, 20, … that is no smaller. */
function roundUp(value: number): number {
  const power = Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((digit) => Number(`${digit}e${power}`)).find((n) => n >= value) ?? value;
}

/** A track on which a scalar's present value has room on both sides. */
export function usualRange(dtype: DType, value: number): SliderRange {
  const size = Math.abs(value);
  if (isInteger(dtype)) {
    const [least, greatest] = integerRange(dtype).map(Number);
    const reach = Math.min(roundUp(Math.max(10 * size, 10)), Number.MAX_SAFE_INTEGER);
    return { min: value < 0 ? Math.max(-reach, least) : 0, max: Math.min(reach, greatest) };
  }
  if (size === 0) return { min: -1, max: 1 };
  if (value > 0 && (value < 1e-3 || value > 1e6) && Math.abs(Math.log10(value)) < 300) {
    return { min: roundUp(value / 1000), max: roundUp(value * 1000), log: true };
  }
  const reach = Math.min(roundUp(3 * size), Number.MAX_VALUE / 2);
  return { min: value < 0 ? -reach : 0, max: reach };
}

/** What the slider of a scalar input needs. */
export function sliderOf({ name, dtype }: Port, choice: InputChoice & { kind: "value" }) {
  const value = parseNumber(choice.text) ?? 0;
  const range = including(choice.range ?? usualRange(dtype, value), value);
  // The range is kept with the value, or the track would move under the pointer.
  const onChange = (next: number) => {
    if (next !== value) setInput(name, { ...choice, text: String(next), range });
  };
  return { value, range, whole: isInteger(dtype), onChange };
}

export function hasSlider(dtype: DType): boolean {
  return DTYPES[dtype].kind !== "boolean" && DTYPES[dtype].kind !== "complex";
}
