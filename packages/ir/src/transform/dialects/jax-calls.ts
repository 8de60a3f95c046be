import { mask } from "../../build/linalg.ts";
import { asBool } from "../../core/attributes.ts";
import { backendConfig } from "../../library/attributes.ts";
import { gram, matrix, update } from "./matrices.ts";
import type { Rule, Rules } from "./outline.ts";
import { perturbedSolve } from "./perturbed-solve.ts";
import { hypot } from "./reactant-math.ts";
import { refuse } from "./settings.ts";
import { SPARSE_CALLS } from "./sparse.ts";

/** Givens rotations fold the vector into the upper factor, a row at a time. */
const choleskyUpdate: Rule = ({ b, op, take }) => {
  const [factor, vector] = take(2);
  if (factor.dims.length !== 2) refuse(op, "takes one matrix, not a batch");
  const [order] = factor.dims;
  if (order === 0) return [factor, vector];
  return b.repeat(order, [factor, vector], (c, k, [r, w]) => {
    const row = c.row(r, k);
    const [x, y] = [c.row(row, k), c.row(w, k)];
    const [isDone, length] = [c.compare("EQ", y, 0), hypot(c, x, y)];
    const cos = c.select(isDone, 1, c.over(x, length));
    const sin = c.select(isDone, 0, c.over(y, length));
    const isAhead = c.compare("GE", c.iota("i64", row.dims, 0), k);
    return [
      c.withRow(r, k, c.select(isAhead, c.plus(c.times(cos, row), c.times(sin, w)), row)),
      c.select(isAhead, c.minus(c.times(cos, w), c.times(sin, row)), w),
    ];
  });
};

/** cuBLAS writes its upper triangle, which is the lower one of a row-major matrix. */
const syrk: Rule = (site) => {
  const { b, op } = site;
  const [a, c, alpha, beta] = site.take(4);
  const product = gram(b, matrix(site, a), asBool(backendConfig(op).transpose) === true);
  return [b.select(mask(b, matrix(site, c), "GE"), update(b, alpha, product, beta, c), c)];
};

/** jaxlib's kernels that are written out in core ops, by target without the platform's prefix. */
export const JAX_CALLS: Rules = {
  lgamma_ffi: ({ b, take }) => [b.math("lgamma", ...take(1))],
  digamma_ffi: ({ b, take }) => [b.math("digamma", ...take(1))],
  cholesky_update_ffi: choleskyUpdate,
  solver_syrk_ffi: syrk,
  tridiagonal_solve_perturbed: perturbedSolve,
  tridiagonal_solve_perturbed_ffi: perturbedSolve,
  ...SPARSE_CALLS,
};
