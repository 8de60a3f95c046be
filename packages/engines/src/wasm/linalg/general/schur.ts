import { fill, largestPart, scale, setIdentity } from "../dense/basic.ts";
import { applyReflectors } from "../dense/householder.ts";
import { Scalar } from "../scalar.ts";
import { failIf, normalise } from "../spectral/common.ts";
import { reduceToHessenberg } from "../spectral/reduce.ts";
import { forEach, when } from "../trace/control.ts";
import { returning } from "../trace/function.ts";
import { entry, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { type Balance, balance, scratchBalance, unbalance } from "./balance.ts";
import { iterateFrancis } from "./francis.ts";

/** Whether a conjugate pair's block starts at row i of a Schur form. Any i may be asked about. */
export function startsPair(t: Matrix, i: Value): Value {
  if (t.complex) return int(0);
  const starts = variable(int(0));
  when(i.ge(0).and(i.add(1).lt(t.rows)), () => starts.set(t.get(i.add(1), i).re.ne(0)));
  return starts.fixed();
}

/** Of a Schur form. A conjugate pair has its positive imaginary part first. */
export function readEigenvalues(w: Matrix, t: Matrix): void {
  forEach(0, t.rows, (i) => w.set(i, 0, t.get(i, i)));
  if (t.complex) return;
  forEach(0, t.rows, (i) =>
    when(startsPair(t, i), () => {
      const block = t.block(i, i);
      const value = new Scalar(
        block.get(0, 0).re,
        block.get(1, 0).abs1().sqrt().mul(block.get(0, 1).abs1().sqrt()),
      );
      w.set(i, 0, value);
      w.set(i.add(1), 0, value.conj());
    }),
  );
}

interface Wanted {
  /** Whether balancing may scale, after which `z` is no longer all that changed `a`. */
  readonly rescale: boolean;
  /** Whether more of the form than its eigenvalues is wanted. */
  readonly whole: boolean;
  /** These are filled with NaN on a failure. */
  readonly results: readonly (Matrix | undefined)[];
}

/** `a` becomes the Schur form of itself, balanced and then multiplied by the factor given back. */
export function reduceToSchur(
  a: Matrix,
  z: Matrix | undefined,
  balanced: Balance,
  wanted: Wanted,
): Value {
  const largest = largestPart(a);
  failIf(largest.ne(largest), wanted.results);
  balance(a, balanced, wanted.rescale);
  const factor = normalise(a, wanted.results);
  const tau = Matrix.scratch(a, a.rows.sub(1));
  reduceToHessenberg(a, tau);
  if (z) {
    setIdentity(z);
    applyReflectors(a.block(1, 0), tau, z.block(1, 1), false);
  }
  forEach(2, a.rows, (i) => fill(a.column(i.sub(2), i), entry(0)));
  failIf(iterateFrancis(a, z, wanted.whole), wanted.results);
  return factor;
}

/** `a` becomes T, where a = vectors T vectors^H, and `w` its eigenvalues. Returns `info`. */
export const schur = returning(
  "i32",
  (a: Matrix, w: Matrix, vectors: Matrix | undefined): Value => {
    const balanced = scratchBalance(a.rows);
    const z = vectors && Matrix.scratch(a, a.rows, a.rows);
    const factor = reduceToSchur(a, z, balanced, {
      rescale: false,
      whole: true,
      results: [a, w, vectors],
    });
    readEigenvalues(w, a);
    for (const each of [a, w]) scale(each, entry(real(1).div(factor)));
    if (vectors && z) unbalance(vectors, z, balanced, false);
    return int(0);
  },
);
