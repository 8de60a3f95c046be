import { Builder } from "./builder.ts";
import type { Module, Op, Region, Value } from "../core/module.ts";

/**
 * Gets an op whose operands and regions are already rewritten. Returns the values that replace
 * its results, built with `b`, or undefined to keep the op.
 */
export type Rewrite = (op: Op, b: Builder) => readonly Value[] | undefined;

export function rewriteRegion(
  region: Region,
  rewrite: Rewrite,
  replaced = new Map<Value, Value>(),
): Region {
  const b = new Builder();
  for (const original of region.ops) {
    const op: Op = {
      ...original,
      operands: original.operands.map((value) => replaced.get(value) ?? value),
      regions: original.regions.map((nested) => rewriteRegion(nested, rewrite, replaced)),
    };
    b.origin = op;
    const results = rewrite(op, b);
    if (results) op.results.forEach((value, i) => replaced.set(value, results[i]));
    else b.ops.push(op);
  }
  return { arguments: region.arguments, ops: b.ops };
}

export function rewriteModule(module: Module, rewrite: Rewrite): Module {
  return {
    ...module,
    functions: module.functions.map((f) => ({ ...f, body: rewriteRegion(f.body, rewrite) })),
  };
}
