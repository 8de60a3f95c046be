import type { Factors, Vector } from "./factors.ts";

export type { Vector };

/** One principal axis of a quadratic, in scaled parameters. */
export interface Mode {
  readonly direction: Vector;
  readonly slope: number;
  readonly curvature: number;
}

/** A cost near one point, to second order. */
export interface Quadratic {
  readonly gradient: Vector;
  /** How fast each parameter moves the cost: the root of its own curvature. */
  readonly stiffness: Vector;
  /** Of the `free` parameters alone, each multiplied by its `scale`. */
  modes(free: readonly number[], scale: Vector): Promise<Mode[]>;
  /** The curvature, at unit stiffness, that rounding to `epsilon` could have made of none. */
  flat(epsilon: number): number;
  /** What a step adds to the cost. */
  change(step: Vector): number;
}

export function dot(a: Vector, b: Vector): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

export const length = (a: Vector): number => Math.hypot(...a);

/** A search and its verdict ask for the same modes more than once. */
function remembered(modes: Quadratic["modes"]): Quadratic["modes"] {
  const known = new Map<string, Promise<Mode[]>>();
  return (free, scale) => {
    const key = `${free.join()} ${scale.join()}`;
    if (!known.has(key)) known.set(key, modes(free, scale));
    return known.get(key)!;
  };
}

/**
 * Whether its entries are finite. Those far below the rounding of its largest become 0, since the
 * tail of a peak would fill the QR with subnormal numbers, which are slow.
 */
function tidy(column: Vector): boolean {
  let largest = 0;
  for (let i = 0; i < column.length; i++) largest = Math.max(largest, Math.abs(column[i]));
  const least = largest * 2 ** -160;
  for (let i = 0; i < column.length; i++) if (Math.abs(column[i]) < least) column[i] = 0;
  return Number.isFinite(largest);
}

/**
 * Gauss and Newton's model of half the sum of squares. It never forms JᵀJ, which would square the
 * Jacobian's condition number. Undefined if an entry is not finite.
 */
export async function ofResiduals(
  jacobian: readonly Vector[],
  residuals: Vector,
  factors: Factors,
): Promise<Quadratic | undefined> {
  if (!jacobian.every(tidy)) return undefined;
  const count = jacobian.length;
  const r = (await factors.triangle([...jacobian, residuals])).map((c) => c.subarray(0, count));
  const projected = r.pop()!;
  return {
    gradient: Float64Array.from(r, (column) => dot(column, projected)),
    stiffness: Float64Array.from(r, length),
    modes: remembered(async (free, scale) => {
      let columns = free.map((j): Vector => r[j].map((entry) => entry / scale[j]));
      let target = projected;
      if (free.length < count) {
        const square = await factors.triangle([...columns, projected]);
        columns = square.map((column) => column.subarray(0, free.length));
        target = columns.pop()!;
      }
      const { u = [], v = [], values = [] } = (await factors.svd(columns)) ?? {};
      return Array.from(values, (value, k) => ({
        direction: v[k],
        slope: value * dot(u[k], target),
        curvature: value ** 2,
      }));
    }),
    flat: (epsilon) => epsilon ** (4 / 3),
    change(step) {
      const moved = projected.map((_, i) =>
        r.reduce((sum, column, j) => sum + column[i] * step[j], 0),
      );
      return dot(moved, projected) + dot(moved, moved) / 2;
    },
  };
}

/** Newton's model. Undefined if an entry is not finite. */
export function ofHessian(
  hessian: readonly Vector[],
  gradient: Vector,
  factors: Factors,
): Quadratic | undefined {
  if (![...hessian, gradient].every((column) => column.every(Number.isFinite))) return undefined;
  return {
    gradient,
    stiffness: gradient.map((_, j) => Math.sqrt(Math.abs(hessian[j][j]))),
    modes: remembered(async (free, scale) => {
      const columns = free.map((j) =>
        Float64Array.from(free, (i) => hessian[j][i] / scale[i] / scale[j]),
      );
      const slopes = Float64Array.from(free, (j) => gradient[j] / scale[j]);
      const { vectors = [], values = [] } = (await factors.eigh(columns)) ?? {};
      return Array.from(values, (curvature, k) => {
        return { direction: vectors[k], slope: dot(vectors[k], slopes), curvature };
      });
    }),
    flat: (epsilon) => epsilon ** (3 / 4),
    change: (step) =>
      dot(step, gradient) + hessian.reduce((sum, row, j) => sum + step[j] * dot(row, step), 0) / 2,
  };
}
