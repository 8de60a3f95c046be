import { InputError } from "@refinery/tensor";
import { Builder } from "../../build/builder.ts";
import { type Diagnostic, DiagnosticError } from "../../core/diagnostic.ts";
import type { Func, Op, Region, Value } from "../../core/module.ts";
import { CANNOT_RUN } from "../../queries/foreign.ts";
import { refuse } from "./settings.ts";

/** Adds ops that define the op's own results and says so, or leaves it. Throws for one that cannot run. */
export type Replace = (op: Op, b: Builder) => boolean;

/** Values keep their identity, by which the editor finds their shapes. Outer ops come first. */
export function replaceOps(func: Func, replace: Replace, diagnostics: Diagnostic[]): Func {
  function attempt(op: Op): readonly Op[] | undefined {
    const b = new Builder(op);
    try {
      return replace(op, b) ? b.ops : undefined;
    } catch (fault) {
      if (!(fault instanceof InputError)) throw fault;
      const { message } = fault instanceof DiagnosticError ? fault.diagnostics[0] : fault;
      diagnostics.push({ code: CANNOT_RUN, severity: "warning", message, span: op.span });
      return undefined;
    }
  }
  const rewritten = (region: Region): Region => ({
    arguments: region.arguments,
    ops: region.ops
      .flatMap((op) => attempt(op) ?? op)
      .map((op) => (op.regions.length === 0 ? op : { ...op, regions: op.regions.map(rewritten) })),
  });
  return { ...func, body: rewritten(func.body) };
}

/** Makes `values` the op's results, through a hint that refinement removes. */
export function define(b: Builder, op: Op, values: readonly Value[]): true {
  if (values.length !== op.results.length)
    refuse(op, `has ${values.length} results, but declares ${op.results.length}`);
  b.origin = op;
  op.results.forEach((result, i) => b.push("sdy.reshard", [values[i]], [result]));
  return true;
}
