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
