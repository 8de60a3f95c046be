import type { Module } from "../core/module.ts";
import { lowerBatchNorm } from "./lower/batch-norm.ts";
import { lowerChecks } from "./lower/checks.ts";
import { lowerChlo } from "./lower/chlo.ts";
import { lowerCollectives } from "./lower/collectives.ts";
import { lowerDeprecated } from "./lower/deprecated.ts";
import { keepingNames } from "./lower/emit.ts";
import { flatten } from "./lower/flatten.ts";
import { promoteToBody } from "./lower/promote.ts";
import { lowerQuantized } from "./lower/quantized.ts";
import { type Rewrite, rewriteModule } from "../build/rewrite.ts";

const expand: Rewrite = (op, b) =>
  lowerChlo(op, b) ??
  lowerDeprecated(op, b) ??
  lowerBatchNorm(op, b) ??
  lowerCollectives(op, b) ??
  lowerChecks(op, b) ??
  promoteToBody(op, b);

/**
 * Rewrites a refined module into the core that in-browser engines run. In the core:
 *
 * - Every value is a plain tensor. Tuples are flattened, tokens dropped (ops run in order), and
 *   a quantized tensor is its storage integers, with the arithmetic spelled out.
 * - A composite is a `func.call`. There is no `optimization_barrier`, `batch_norm_*`, `broadcast`,
 *   `dot`, `einsum`, `unary_einsum` or `torch_index_select`.
 * - Collectives of one process are gone. Those that need several remain, to be refused.
 * - Operands of `reduce`, `reduce_window`, `scatter` and `select_and_scatter` have the element
 *   types of their bodies.
 * - Of CHLO there remain the special functions, `mulhi`, `top_k`, `ragged_dot` and `scan`, whether
 *   they came as ops, composites or `mhlo.*` custom calls.
 * - Checks are `check.expect_eq`, `expect_almost_eq` and `expect_close`, with two operands, no
 *   result and explicit tolerances, and `check.eq`, which returns a boolean.
 *
 * Dynamic ops and `?` pass through. Lowering twice changes nothing more.
 */
export function lower(module: Module): Module {
  const plain = rewriteModule(module, keepingNames(lowerQuantized));
  return flatten(rewriteModule(plain, keepingNames(expand)));
}
