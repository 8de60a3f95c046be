import { type Func, type Op, type Region, type Value, yielded } from "./module.ts";

const known = new WeakMap<Region, ReadonlySet<Value>>();

/** The values that a region uses and does not define. */
export function capturedBy<R extends Region>(region: R): ReadonlySet<R["arguments"][number]> {
  if (!known.has(region)) {
    const [defined, captured] = [new Set(region.arguments), new Set<Value>()];
    for (const op of region.ops) {
      for (const value of usedBy(op)) if (!defined.has(value)) captured.add(value);
      for (const value of op.results) defined.add(value);
    }
    known.set(region, captured);
  }
  return known.get(region)!;
}

/** The values that an op's regions take from outside it. */
export function captures<O extends Op>(op: O): O["operands"][number][] {
  return [...new Set(op.regions.flatMap((region) => [...capturedBy(region)]))];
}

/** An op's operands, then its captures. */
export function usedBy<O extends Op>(op: O): readonly O["operands"][number][] {
  return op.regions.length === 0 ? op.operands : [...op.operands, ...captures(op)];
}

/** The op, when a body only returns that op of its two arguments. They may be in either order. */
export function soleOp<R extends Region>(region: R): R["ops"][number] | undefined {
  const [[op], results] = [region.ops, yielded(region)];
  const isSole =
    region.ops.length === 2 &&
    region.arguments.length === 2 &&
    op.operands.length === 2 &&
    region.arguments.every((value) => op.operands.includes(value)) &&
    results.length === 1 &&
    results[0] === op.results[0];
  return isSole ? op : undefined;
}

/** A function that runs these ops, and returns the last one's results. */
export function functionOf(args: readonly Value[], ops: readonly Op[]): Func {
  const { name, results } = ops[ops.length - 1];
  const end = { name: "func.return", operands: results, results: [], attributes: {}, regions: [] };
  return {
    name,
    visibility: "private",
    body: { arguments: args, ops: [...ops, end] },
    resultTypes: results.map(({ type }) => type),
    argumentAttributes: [],
    resultAttributes: [],
    attributes: {},
  };
}
