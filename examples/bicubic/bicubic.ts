// The bicubic resize as a TypeScript kernel, for the page and for `refinery run --plugin`.

/** Strides and the offset count elements, and strides may be negative. */
interface Matrix {
  readonly dtype: string;
  readonly data: Float64Array;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
  readonly offset: number;
}

interface Call {
  readonly operands: readonly Matrix[];
  readonly results: readonly Matrix[];
  readonly attributes: { readonly a?: number };
}

/** Keys' cubic convolution kernel, at a distance from its centre. */
function weight(distance: number, a: number): number {
  const d = Math.abs(distance);
  if (d <= 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? ((d - 5) * d + 8) * d * a - 4 * a : 0;
}

/** The four pixels that each of `count` new ones draws on. Centres are aligned; the edge repeats. */
function taps(size: number, stride: number, count: number, a: number) {
  return Array.from({ length: count }, (_, index) => {
    const centre = ((index + 0.5) * size) / count - 0.5;
    return [-1, 0, 1, 2].map((step) => {
      const at = Math.floor(centre) + step;
      return {
        offset: Math.min(Math.max(at, 0), size - 1) * stride,
        weight: weight(centre - at, a),
      };
    });
  });
}

function run({ operands: [image], results: [resized], attributes: { a = -0.5 } }: Call): void {
  if (image.dtype !== "f64" || image.shape.length !== 2) throw new Error("it takes an f64 matrix");
  if (image.shape.includes(0)) throw new Error("the image is empty");
  const [rows, columns] = [0, 1].map((axis) =>
    taps(image.shape[axis], image.strides[axis], resized.shape[axis], a),
  );
  let next = 0;
  for (const row of rows) {
    for (const column of columns) {
      let sum = 0;
      for (const y of row) {
        for (const x of column)
          sum += y.weight * x.weight * image.data[image.offset + y.offset + x.offset];
      }
      resized.data[next++] = sum;
    }
  }
}

export default { bicubic_resize: { strided: true, run } };
