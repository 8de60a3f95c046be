import type { SizedBuilder } from "../../build/builder.ts";
import { matmul, matrixTranspose } from "../../build/linalg.ts";
import type { Value } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import type { Site } from "./outline.ts";
import { refuse } from "./settings.ts";

// What the BLAS-like ops of Reactant and of JAX share.

export function matrix({ op }: Site, x: SizedValue): SizedValue {
  return x.dims.length >= 2 ? x : refuse(op, "needs a matrix");
}

/** As in BLAS, `c` is not read when `beta` is 0. */
export function update(b: SizedBuilder, alpha: Value, product: Value, beta: Value, c: Value) {
  const kept = b.select(b.compare("EQ", beta, 0), 0, c);
  return b.plus(b.times(alpha, product), b.times(beta, kept));
}

export function gram(b: SizedBuilder, a: Value, isTransposed: boolean): Value {
  const flipped = matrixTranspose(b, a);
  return isTransposed ? matmul(b, flipped, a) : matmul(b, a, flipped);
}
