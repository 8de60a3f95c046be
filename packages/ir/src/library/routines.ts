import { type DType, isComplex, realPart } from "@refinery/tensor";
import { max, min, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";

/** What a library call computes, whichever library spells it. */
export type Routine =
  | "eigh"
  | "eig"
  | "schur"
  | "svd"
  | "qr"
  | "pivoted_qr"
  | "householder_product"
  | "householder_apply"
  | "hessenberg"
  | "tridiagonal"
  | "lu"
  | "pivots_to_permutation"
  | "cholesky"
  | "triangular_solve"
  | "tridiagonal_solve"
  | "threefry";

export interface RoutineOptions {
  readonly lower: boolean;
  /** Eigenvectors (the right ones of eig), singular vectors or Schur vectors. */
  readonly vectors: boolean;
  readonly leftVectors: boolean;
  /** Square U and V, not only their first min(m, n) columns. */
  readonly full: boolean;
  /** A GPU's gesvd needs m >= n, so it takes a wide matrix row-major, as its transpose. */
  readonly transposed: boolean;
  readonly jacobi: boolean;
  readonly leftSide: boolean;
  readonly transpose: "NO_TRANSPOSE" | "TRANSPOSE" | "ADJOINT";
  readonly unitDiagonal: boolean;
}

export const DEFAULT_OPTIONS: RoutineOptions = {
  lower: true,
  vectors: true,
  leftVectors: false,
  full: false,
  transposed: false,
  jacobi: false,
  leftSide: true,
  transpose: "NO_TRANSPOSE",
  unitDiagonal: false,
};

/** What an operand or result holds. Spellings of one routine differ only in their roles. */
export type Role =
  /** The first matrix operand, or the factors that overwrite it. */
  | "a"
  /** Right-hand sides, or the solution that overwrites them. */
  | "b"
  | "alpha"
  /** Shaped like `a`, with unspecified contents. */
  | "scratch"
  /** A scalar that stands where vectors were not asked for. */
  | "placeholder"
  | "info"
  | "selected"
  | "vectors"
  /** Real eigenvalues or singular values. */
  | "values"
  | "w"
  | "wr"
  | "wi"
  | "vl"
  | "vr"
  /** Real eigenvectors as LAPACK packs them: a conjugate pair takes two real columns. */
  | "vl_packed"
  | "vr_packed"
  | "u"
  | "vt"
  | "v"
  | "tau"
  | "jpvt"
  /** Counted from 1. */
  | "pivots"
  | "pivots_from_zero"
  | "permutation"
  | "dl"
  | "d"
  | "du"
  | "e"
  | "key0"
  | "key1"
  | "x0"
  | "x1";

export const OPERANDS: Readonly<Record<Routine, readonly Role[]>> = {
  eigh: ["a"],
  eig: ["a"],
  schur: ["a"],
  svd: ["a"],
  qr: ["a"],
  pivoted_qr: ["a", "jpvt"],
  householder_product: ["a", "tau"],
  householder_apply: ["a", "tau", "b"],
  hessenberg: ["a"],
  tridiagonal: ["a"],
  lu: ["a"],
  pivots_to_permutation: ["pivots_from_zero"],
  cholesky: ["a"],
  triangular_solve: ["a", "b"],
  tridiagonal_solve: ["dl", "d", "du", "b"],
  threefry: ["key0", "key1", "x0", "x1"],
};

/** Routines whose first matrix must be square. */
export const SQUARE: ReadonlySet<Routine> = new Set([
  "eigh",
  "eig",
  "schur",
  "hessenberg",
  "tridiagonal",
  "cholesky",
  "triangular_solve",
]);

const MATRICES: ReadonlySet<Role> = new Set([
  "a",
  "b",
  "scratch",
  "vectors",
  "vl",
  "vr",
  "vl_packed",
  "vr_packed",
  "u",
  "vt",
  "v",
]);

/** Minor to major. The libraries read matrices by columns and everything else by rows. */
export function roleLayout(role: Role, rank: number, { transposed }: RoutineOptions): number[] {
  const layout = Array.from({ length: rank }, (_, i) => rank - 1 - i);
  if (!MATRICES.has(role) || transposed) return layout;
  return [rank - 2, rank - 1, ...layout.slice(2)];
}

/** `dtype` is that of the first operand. */
export function roleDType(routine: Routine, role: Role, dtype: DType): DType {
  switch (role) {
    case "info":
    case "selected":
    case "jpvt":
    case "pivots":
    case "pivots_from_zero":
    case "permutation":
      return "i32";
    case "values":
    case "wr":
    case "wi":
    case "e":
      return realPart(dtype);
    case "d":
      return routine === "tridiagonal" ? realPart(dtype) : dtype;
    case "w":
    case "vl":
    case "vr":
      if (isComplex(dtype)) return dtype;
      return dtype === "f32" ? "complex<f32>" : "complex<f64>";
    default:
      return dtype;
  }
}

/** The arithmetic that shape rules need, so that one rule serves known and symbolic sizes. */
export interface SizeAlgebra<Size> {
  min(left: Size, right: Size): Size;
  predecessor(size: Size): Size;
}

export const DIMS: SizeAlgebra<Dim> = { min, predecessor: (size) => max(subtract(size, 1), 0) };

/** The operand whose shape gives the batch and the matrix size, and how many axes are not batch. */
export function leadingOperand(routine: Routine): { index: number; coreRank: number } {
  if (routine === "threefry") return { index: 0, coreRank: 0 };
  if (routine === "pivots_to_permutation") return { index: 0, coreRank: 1 };
  return { index: routine === "tridiagonal_solve" ? 3 : 0, coreRank: 2 };
}

/** The shape that a role has, given the operands' shapes. `undefined` marks a size that is free. */
export function roleShape<Size>(
  routine: Routine,
  role: Role,
  options: RoutineOptions,
  operands: readonly (readonly Size[])[],
  algebra: SizeAlgebra<Size>,
): (Size | undefined)[] {
  const { index, coreRank } = leadingOperand(routine);
  const leading = operands[index];
  const batch = leading.slice(0, leading.length - coreRank);
  if (role === "alpha" || role === "placeholder") return [];
  if (routine === "threefry") return batch;
  if (routine === "pivots_to_permutation") {
    return role === "permutation" ? [...batch, undefined] : [...leading];
  }
  const [m, n] = leading.slice(-2);
  const k = SQUARE.has(routine) ? m : algebra.min(m, n);
  switch (role) {
    case "info":
    case "selected":
      return batch;
    case "b": {
      const b = operands[OPERANDS[routine].indexOf("b")];
      return [...batch, ...(options.leftSide ? [m, b.at(-1)] : [b.at(-2), m])];
    }
    case "u":
      return [...batch, m, options.full ? m : k];
    case "v":
      return [...batch, n, options.full ? n : k];
    case "vt":
      return [...batch, options.full ? n : k, n];
    case "jpvt":
      return [...batch, n];
    case "permutation":
    case "dl":
    case "d":
    case "du":
      return [...batch, m];
    case "e":
      return [...batch, algebra.predecessor(m)];
    case "tau":
      if (routine.startsWith("householder")) return [...batch, undefined];
      return [...batch, SQUARE.has(routine) ? algebra.predecessor(m) : k];
    default:
      return MATRICES.has(role) ? [...batch, m, n] : [...batch, k];
  }
}
