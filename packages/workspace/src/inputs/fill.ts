import {
  type DType,
  DTYPES,
  elementCount,
  fromStorage,
  InputError,
  type Tensor,
} from "@refinery/tensor";
import { parseFormula } from "./formula.ts";

export interface Filler {
  /** The values of the dimensions and scalars that the formula reads. */
  readonly reads: readonly number[];
  /** In f64, or complex f64 for a complex `dtype`. */
  fill(): Tensor;
}

/**
 * Binds a formula to a shape. `i`, `j`, `k` or `i0`, `i1`, … are the indices, and `x`, `y`, `z` or
 * `x0`, `x1`, … run from 0 to 1 along the same axes. The model's own names take precedence.
 */
export function bindFormula(
  formula: string,
  { dtype, shape }: { dtype: DType; shape: readonly number[] },
  seed: number,
  variable: (name: string) => number | undefined,
): Filler {
  const index = new Float64Array(shape.length);
  const reads: number[] = [];
  let position = 0;
  const lookup = (name: string) => {
    const value = variable(name);
    if (value !== undefined) {
      reads.push(value);
      return () => value;
    }
    if (!/^([ijkxyz]|[ix]\d+)$/.test(name)) return undefined;
    const axis = name.length === 1 ? "ijkxyz".indexOf(name) % 3 : Number(name.slice(1));
    if (axis >= shape.length) return undefined;
    const span = name < "x" ? 1 : Math.max(shape[axis] - 1, 1);
    return () => index[axis] / span;
  };
  const parts = parseFormula(formula, { lookup, seed, position: () => position });
  const { lanes } = DTYPES[dtype];
  if (parts.length > lanes) {
    throw new InputError(
      lanes === 2
        ? "Give two values at most: the real part, a comma, and the imaginary part."
        : `${dtype} takes one value, but the formula has a comma. Write decimals with a point.`,
    );
  }
  return {
    reads,
    fill() {
      const count = elementCount(shape);
      const data = new Float64Array(count * lanes);
      for (position = 0; position < count; position++) {
        for (let lane = 0; lane < parts.length; lane++)
          data[position * lanes + lane] = parts[lane]();
        for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--) {
          index[axis] = 0;
        }
      }
      return fromStorage(lanes === 2 ? "complex<f64>" : "f64", shape, data);
    },
  };
}
