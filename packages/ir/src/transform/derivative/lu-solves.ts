import { fromBytes } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import { pivotsToPermutation } from "../../build/linalg.ts";
import type { SizedOp } from "../../core/sized.ts";
import { readLibraryCall } from "../../library/call.ts";
import { same } from "../../dims/arithmetic.ts";
import { attributesOf, literalOf } from "../../ops/registry.ts";
import { byRole } from "./rules/routines.ts";
import { columnsOf, rowsOf } from "./rules/solves.ts";
import { fresh, SOLVED, type V } from "./site.ts";

function solveOptions(op: SizedOp) {
  if (op.name === "stablehlo.triangular_solve") return attributesOf(op, op.name);
  const call = op.name === "stablehlo.custom_call" ? readLibraryCall(op) : undefined;
  return call?.target.routine === "triangular_solve" && op.operands.length === 2
    ? call.options
    : undefined;
}

/** Whether the op solves by L, or by U, of packed factors. */
function solvesBy(op: SizedOp | undefined, isL: boolean): op is SizedOp {
  const own = op && solveOptions(op);
  if (!own?.leftSide || own.transpose !== "NO_TRANSPOSE") return false;
  return own.lower === isL && own.unitDiagonal === isL;
}

/**
 * Finds the linear solves that an export spells as an LU and two triangular solves. As one op, a
 * solve's derivative costs n² for each column, where that of its factors costs several times n³.
 */
export class LuSolves {
  private readonly makers = new Map<V, SizedOp>();
  /** By packed factors: their matrix, and the order of its rows in them. */
  private readonly factored = new Map<V, readonly [V, V]>();

  /** To be shown every op that is copied. */
  note(op: SizedOp): void {
    if (op.results.length > 0) this.makers.set(op.results[0], op);
  }

  /** For an active op that ends a solve, what stands for its result. */
  whole(b: SizedBuilder, op: SizedOp): readonly V[] | undefined {
    const call = op.name === "stablehlo.custom_call" ? readLibraryCall(op) : undefined;
    const [first, second, third] = op.operands;
    if (call?.target.routine === "lu" && same(rowsOf(first), columnsOf(first))) {
      const out = byRole(call, op.results);
      const pivots = out.pivots_from_zero ?? b.minus(out.pivots!, 1);
      this.factored.set(out.a!, [first, pivotsToPermutation(b, pivots, rowsOf(first))]);
    }
    // JAX puts NaN in place of factors that failed.
    if (op.name === "stablehlo.select" && this.factored.has(second) && this.isNaN(third))
      this.factored.set(op.results[0], this.factored.get(second)!);
    const [source, before] = [this.factored.get(first), this.makers.get(second)];
    if (!source || !solvesBy(op, false) || !solvesBy(before, true)) return undefined;
    if (before.operands[0] !== first) return undefined;
    const [[x], [a, order]] = [op.results, source];
    return b.push(SOLVED, [x, a, before.operands[1], first, order], [fresh(x)]);
  }

  private isNaN(value: V): boolean {
    const maker = this.makers.get(value);
    if (maker?.name === "stablehlo.broadcast_in_dim") return this.isNaN(maker.operands[0]);
    const literal = maker && literalOf(maker);
    return (
      literal?.splat === true &&
      Number.isNaN(fromBytes(literal.type.dtype, [], literal.bytes).data[0])
    );
  }
}
