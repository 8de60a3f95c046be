import type { Analysis } from "../../analysis/analysis.ts";
import { isPlatformIndex } from "../../analysis/signature.ts";
import { type Diagnostic, fail } from "../../core/diagnostic.ts";
import { LineIndex } from "../../core/lines.ts";
import { type Func, type Module, type Span, walk } from "../../core/module.ts";
import type { Sizes } from "../../dims/dim.ts";
import { lower } from "../../passes/lower.ts";
import { refine } from "../../passes/refine.ts";

/** A fixed-size export, and the size that each dimension has in it. */
export interface LiftSource {
  readonly name: string;
  /** What the analysis's spans point into. */
  readonly text: string;
  readonly analysis: Analysis;
  readonly sizes: Sizes;
}

export interface Export extends LiftSource {
  /** Static, with plain tensors only. */
  readonly module: Module;
  readonly entry: Func;
  readonly opCount: number;
  readonly notes: readonly Diagnostic[];
  line(span: Span | undefined): number;
  /** `file:line`. */
  place(span: Span | undefined): string;
}

/** Ops whose sizes are easier to follow once they are spelled in the core. */
const COMPOUND = /tuple|token|einsum|batch_norm|torch_index_select|^stablehlo\.broadcast$/;

export function prepare(source: LiftSource): Export {
  const { name, text, analysis } = source;
  const open = analysis.dimensions.map((dimension) => dimension.name);
  if (open.length > 0) {
    fail(
      "lift-placeholder",
      `${name} already has placeholders: ${open.join(", ")}. Set them with refine, and lift the result.`,
    );
  }
  let { module } = refine(analysis, {});
  let [opCount, isCompound] = [0, false];
  for (const { body } of module.functions) {
    walk(body, (op) => {
      opCount++;
      isCompound ||= COMPOUND.test(op.name);
    });
  }
  if (isCompound) module = lower(module);
  const lines = new LineIndex(text);
  const line = (span: Span | undefined) => lines.position(span?.start ?? 0).line;
  const message = `${name} was exported for several platforms. The result keeps the CPU's branches.`;
  return {
    ...source,
    module,
    entry: module.functions[0],
    opCount,
    notes:
      analysis.entry && isPlatformIndex(analysis.entry.func, 0)
        ? [{ code: "lift-platform", severity: "note", message }]
        : [],
    line,
    place: (span) => (span ? `${name}:${line(span)}` : name),
  };
}
