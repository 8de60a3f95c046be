import { asString, denseTensor, type Op, type Value, yielded } from "@refinery/ir";
import { integerRange, isInteger } from "@refinery/tensor";
import type { Node } from "../graph/node.ts";

export interface Counter {
  /** Which of the loop's values it is. */
  readonly position: number;
  /** What the condition compares it with. */
  readonly limit: Value;
  /** When its start, step and limit are all constants. */
  readonly trips: number | undefined;
}

/** For a loop of the form `for (i = start; i < limit; i += step)` whose condition does no more. */
export function counterOf(
  { regions: [cond, body] }: Op,
  operands: readonly Node[],
  outer: ReadonlyMap<Value, Node>,
): Counter | undefined {
  const definitions = new Map([...cond.ops, ...body.ops].map((op) => [op.results[0], op]));
  const test = definitions.get(yielded(cond)[0]);
  if (!test || asString(test.attributes.comparison_direction) !== "LT") return undefined;
  if (cond.ops.slice(0, -1).some((op) => op !== test && op.name !== "stablehlo.constant"))
    return undefined;
  const [counter, limit] = test.operands;
  const position = cond.arguments.indexOf(counter);
  const increment = definitions.get(yielded(body)[position]);
  if (increment?.name !== "stablehlo.add" || increment.operands[0] !== body.arguments[position])
    return undefined;
  const { dtype, constant } = operands[position];
  if (!isInteger(dtype)) return undefined;

  function numberOf(value: Value): number {
    const definition = definitions.get(value);
    const given =
      definition?.name === "stablehlo.constant" ? definition.attributes.value : undefined;
    if (given?.kind === "dense") return Number(denseTensor(given).data[0]);
    if (definition) return NaN;
    const i = Math.max(cond.arguments.indexOf(value), body.arguments.indexOf(value));
    if (i >= 0 && yielded(body)[i] !== body.arguments[i]) return NaN;
    return Number((i >= 0 ? operands[i] : outer.get(value))?.constant?.data[0]);
  }
  const [start, end, step] = [
    Number(constant?.data[0]),
    numberOf(limit),
    numberOf(increment.operands[1]),
  ];
  // Beyond these the counter wraps, or a double no longer counts exactly.
  const exact =
    start > -(2 ** 52) && end + step <= Math.min(Number(integerRange(dtype)[1]), 2 ** 52);
  const trips = step > 0 && exact ? Math.max(Math.ceil((end - start) / step), 0) : undefined;
  return { position, limit, trips };
}
