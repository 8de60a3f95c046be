import { eigh, factorQr, matrix, type Matrix, svd } from "@refinery/engines/linalg";

export type Vector = Float64Array;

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
  modes(free: readonly number[], scale: Vector): Mode[];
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

function ofColumns(columns: readonly Vector[], rows: number): Matrix {
  const whole = matrix(rows, columns.length, false);
  columns.forEach((column, j) => whole.re.set(column, j * rows));
  return whole;
}

const columnOf = ({ re, offset, stride, rows }: Matrix, j: number): Vector =>
  re.subarray(offset + j * stride, offset + j * stride + rows);

const isFinite = (columns: readonly Vector[]) => columns.every((c) => c.every(Number.isFinite));

/**
 * Gauss and Newton's model of half the sum of squares. It never forms JᵀJ, which would square the
 * Jacobian's condition number. Undefined if an entry is not finite.
 */
export function ofResiduals(jacobian: readonly Vector[], residuals: Vector): Quadratic | undefined {
  if (!isFinite(jacobian)) return undefined;
  const count = jacobian.length;
  const both = ofColumns([...jacobian, residuals], Math.max(residuals.length, count + 1));
  factorQr(both);
  const [projected, ...r] = [count, ...jacobian.keys()].map((j) =>
    columnOf(both, j)
      .slice(0, count)
      .fill(0, j + 1),
  );
  return {
    gradient: Float64Array.from(r, (column) => dot(column, projected)),
    stiffness: Float64Array.from(r, length),
    modes(free, scale) {
      const columns = free.map((j) => r[j].map((entry) => entry / scale[j]));
      const { u, v, values = [] } = svd(ofColumns(columns, count), true, false) ?? {};
      return Array.from(values, (value, k) => ({
        direction: columnOf(v!, k),
        slope: value * dot(columnOf(u!, k), projected),
        curvature: value ** 2,
      }));
    },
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
export function ofHessian(hessian: readonly Vector[], gradient: Vector): Quadratic | undefined {
  if (!isFinite([...hessian, gradient])) return undefined;
  return {
    gradient,
    stiffness: gradient.map((_, j) => Math.sqrt(Math.abs(hessian[j][j]))),
    modes(free, scale) {
      const columns = free.map((j) =>
        Float64Array.from(free, (i) => hessian[j][i] / scale[i] / scale[j]),
      );
      const slopes = Float64Array.from(free, (j) => gradient[j] / scale[j]);
      const { vectors, values = [] } = eigh(ofColumns(columns, free.length), true, true) ?? {};
      return Array.from(values, (curvature, k) => {
        const direction = columnOf(vectors!, k);
        return { direction, slope: dot(direction, slopes), curvature };
      });
    },
    flat: (epsilon) => epsilon ** (3 / 4),
    change: (step) =>
      dot(step, gradient) + hessian.reduce((sum, row, j) => sum + step[j] * dot(row, step), 0) / 2,
  };
}
