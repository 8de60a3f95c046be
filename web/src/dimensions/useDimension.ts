import type { Constraint, Dimension } from "@refinery/ir";
import { constraintsOn, snap } from "../sizes/snap.ts";
import { own, type SliderRange } from "../store/document.ts";
import { edit, setSizes, useStore } from "../store/store.ts";
import { including } from "../ui/slider-scale.ts";

/** Past the sizes at which linear algebra overflows 32 bits, so that those marks are in view. */
const USUAL_MAX = 65_536;

/** A dimension's size, and what its slider needs. */
export function useDimension({ name, min, max }: Dimension, all: readonly Constraint[]) {
  const size = useStore(
    ({ document, sizing }) => own(document.sizes, name) ?? own(sizing?.sizes ?? {}, name) ?? min,
  );
  const chosen = useStore(({ document }) => own(document.sizeRanges, name));
  const least = Math.max(min, 1);
  const usual = { min: least, max: Math.min(max, Math.max(USUAL_MAX, 16 * least)), log: true };
  const range = including(chosen ?? usual, Math.max(size, least));
  const constraints = constraintsOn(all, name);
  const setRange = (next: SliderRange) =>
    edit(({ sizeRanges }) => ({ sizeRanges: { ...sizeRanges, [name]: next } }));

  function slide(value: number, direction: number) {
    const { document, sizing } = useStore.getState();
    const sizes = { ...sizing?.sizes, ...document.sizes };
    const next = snap(constraints, sizes, name, Math.round(value), direction);
    // A size typed past the end keeps its place on the track while it is dragged.
    if (range.max > (chosen ?? usual).max) setRange(range);
    if (next !== size) setSizes({ [name]: next });
  }

  return { size, range, constraints, setRange, slide };
}
