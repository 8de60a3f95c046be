// Rewrites a module into what IREE compiles correctly.
import { lower, type Module, type Op, rewriteModule } from "@refinery/ir";
import { withWorkarounds } from "@refinery/ir/iree";
import { opsOf } from "../protocol/admission.ts";
import type { Finding } from "../protocol/messages.ts";

export function forIree(module: Module): Module {
  return withWorkarounds(lower(numbered(module)));
}

/** Gives each op its ordinal as its location, which passes copy and IREE's errors quote. */
function numbered(module: Module): Module {
  const ordinals = new Map(opsOf(module).map((op, i) => [op.span, i]));
  return rewriteModule(module, (op: Op, b) => {
    const line = (ordinals.get(op.span) ?? -1) + 1;
    b.ops.push({ ...op, location: { kind: "file", file: "op", line, column: 1 } });
    return op.results;
  });
}

/** An error of IREE's compiler, at the op that it names. */
export function placedByIree(complaint: string): Finding | undefined {
  const [, line, cause] = /^op:(\d+):1: error: (.{1,300})/.exec(complaint) ?? [];
  if (line === undefined) return undefined;
  const message = `IREE cannot compile this op: ${cause.replace(/\.$/, "")}. Use the xla engine or one of the browser's.`;
  return { code: "unsupported-op", severity: "error", message, op: Number(line) - 1 };
}
