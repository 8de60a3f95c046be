import { calleeOf, type Func, type Op, type Region } from "../core/module.ts";
import { attributesOf, hasTrait, OPS } from "../ops/registry.ts";

const known = new WeakMap<Func, boolean>();

/**
 * Whether an op must run even when nothing uses its results. An unknown op must, and so must a call
 * of a function that is not among `functions`. A terminator has no effects.
 */
export function hasEffects(op: Op, functions?: ReadonlyMap<string, Func>): boolean {
  if (!OPS.has(op.name) || hasTrait(op, "effects")) return true;
  if (op.name === "stablehlo.custom_call")
    return op.results.length === 0 || attributesOf(op, op.name).hasSideEffect;
  const holdsAny = ({ ops }: Region) => ops.some((inner) => hasEffects(inner, functions));
  const name = calleeOf(op);
  if (name === undefined) return op.regions.some(holdsAny);
  const callee = functions?.get(name);
  if (!callee?.body.ops.length) return true;
  if (!known.has(callee)) known.set(callee, holdsAny(callee.body));
  return known.get(callee)!;
}

/** The functions that an op names. */
export function calleesOf(op: Op): readonly string[] {
  if (op.name === "stablehlo.custom_call") return attributesOf(op, op.name).calledComputations;
  const name = calleeOf(op);
  return name === undefined ? [] : [name];
}
