import { range } from "./node.ts";

/** Axes this short, such as x, y and z, are written out, so that their elements share work. */
const UNROLLED = { extent: 4, elements: 12 };

/** The axes that get no loop, in order. */
export function unrolledAxes(extents: readonly number[]): number[] {
  const axes: number[] = [];
  let elements = 1;
  for (let axis = extents.length - 1; axis >= 0; axis--) {
    const extent = extents[axis];
    if (extent > UNROLLED.extent || elements * extent > UNROLLED.elements) continue;
    elements *= extent;
    axes.unshift(axis);
  }
  return axes;
}

export function otherAxes(rank: number, axes: readonly number[]): number[] {
  return range(rank).filter((axis) => !axes.includes(axis));
}

/** The inverse of `pick`: `items[i]` goes to place `axes[i]`. */
export function place<Item>(items: readonly Item[], axes: readonly number[]): Item[] {
  const placed = [...items];
  axes.forEach((axis, i) => (placed[axis] = items[i]));
  return placed;
}
