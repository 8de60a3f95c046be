import { rewriteModule } from "../build/rewrite.ts";
import type { Module } from "../core/module.ts";
import { attributesFor, attributesOf } from "../ops/registry.ts";

const CONTRACTIONS = /^stablehlo\.(?:dot|dot_general|convolution|dynamic_conv)$/;

/** A GPU computes f32 products in TF32 by default. An `algorithm` is the author's own choice. */
export function atFullPrecision(module: Module): Module {
  return rewriteModule(module, (op, b) => {
    if (!CONTRACTIONS.test(op.name)) return undefined;
    if (op.name === "stablehlo.dot_general" && attributesOf(op, op.name).algorithm)
      return undefined;
    const attributes = attributesFor(
      "stablehlo.dot",
      { precision: ["HIGHEST", "HIGHEST"] },
      op.attributes,
    );
    b.ops.push({ ...op, attributes });
    return op.results;
  });
}
