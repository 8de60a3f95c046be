import { attr } from "../core/attributes.ts";
import type { Module } from "../core/module.ts";
import { rewriteModule } from "../build/rewrite.ts";

const CONTRACTIONS = /^stablehlo\.(?:dot|dot_general|convolution|dynamic_conv)$/;
const HIGHEST = attr.enum("stablehlo.precision", "HIGHEST");

/** A GPU computes f32 products in TF32 by default. An `algorithm` is the author's own choice. */
export function atFullPrecision(module: Module): Module {
  return rewriteModule(module, (op, b) => {
    if (!CONTRACTIONS.test(op.name) || op.attributes.algorithm) return undefined;
    const attributes = { ...op.attributes, precision_config: attr.list([HIGHEST, HIGHEST]) };
    b.ops.push({ ...op, attributes });
    return op.results;
  });
}
