import { type DType, DTYPES, integerRange, isInteger } from "@refinery/tensor";
import { guarded } from "../ops/inference/contents.ts";
import { asInts } from "../core/attributes.ts";
import { type Op, type Value, walk, yielded } from "../core/module.ts";
import { dimsOf, sameDims } from "../core/sized.ts";
import type { TensorType } from "../core/types.ts";
import { add, ceildiv, max, multiply, same, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { attributesOf, literalOf } from "../ops/registry.ts";
import { hasEffects } from "./effects.ts";

/** What is known of an integer from outside a loop: its value, or the op that makes it. */
export type Outer<V = Value> = (value: V) => Dim | Op | undefined;

/** A carried array that each step fills one more slice of, and that nothing in the loop reads. */
export interface Stack<V = Value> {
  readonly update: V;
  readonly axis: number;
  readonly isReverse: boolean;
}

/** Each is undefined where it depends on the data. */
export interface Counts {
  readonly start: Dim | undefined;
  readonly end: Dim | undefined;
  readonly step: Dim | undefined;
  readonly trips: Dim | undefined;
}

/** `for (i = start; i < limit; i += step)`, where the loop changes neither the limit nor the step. */
export interface CountedLoop<V = Value> {
  /** The position of `i` among the carried values. */
  readonly counter: number;
  /** As the condition has it. */
  readonly limit: V;
  counts(outer?: Outer<V>): Counts;
  /** The outputs of a `lax.scan`, by their positions among the carried values. */
  stacks(outer?: Outer<V>): Map<number, Stack<V>>;
}

/** `slope * i + offset`, where the offset is the same at every step, but may be unknown. */
interface Line {
  readonly slope: number;
  readonly offset: Dim | undefined;
}

const MAX_DEPTH = 8;
const UNKNOWN: Line = { slope: 0, offset: undefined };

const isLess = (op: Op | undefined): op is Op =>
  op?.name === "stablehlo.compare" && attributesOf(op, op.name).direction === "LT";

function fits(dim: Dim | undefined, dtype: DType): boolean {
  const [least, greatest] = integerRange(dtype);
  return typeof dim !== "number" || (Math.abs(dim) <= 2 ** 52 && dim >= least && dim <= greatest);
}

/** Undefined for any other op, and for a loop whose condition has effects. */
export function countedLoop<O extends Op>(op: O): CountedLoop<O["operands"][number]> | undefined {
  if (op.name !== "stablehlo.while") return undefined;
  const [cond, body] = op.regions;
  const next = yielded(body);
  const inside = new Map(
    [...cond.ops, ...body.ops].flatMap((own) => own.results.map((value) => [value, own] as const)),
  );
  const test = inside.get(yielded(cond)[0]);
  if (!isLess(test) || cond.ops.some((own) => hasEffects(own))) return undefined;
  const [counter, limit] = [cond.arguments.indexOf(test.operands[0]), test.operands[1]];

  function lineOf(value: Value, outer?: Outer, depth = 0): Line | undefined {
    const { type } = value;
    if (type.kind !== "tensor" || !isInteger(type.dtype) || type.shape.length > 0) return undefined;
    if (value === body.arguments[counter]) return { slope: 1, offset: 0 };
    const of = (operand: Value) => lineOf(operand, outer, depth + 1);
    const carried = Math.max(cond.arguments.indexOf(value), body.arguments.indexOf(value));
    if (carried >= 0)
      return next[carried] === body.arguments[carried] ? of(op.operands[carried]) : undefined;
    const made = depth > MAX_DEPTH ? undefined : (inside.get(value) ?? outer?.(value));
    const line =
      made === undefined
        ? undefined
        : typeof made === "object" && "name" in made
          ? lineFrom(made, of)
          : { slope: 0, offset: made };
    if (!line) return inside.has(value) ? undefined : UNKNOWN;
    return line.slope !== 0 || fits(line.offset, type.dtype) ? line : UNKNOWN;
  }

  if (counter < 0 || lineOf(limit)?.slope !== 0 || lineOf(next[counter])?.slope !== 1)
    return undefined;

  function counts(outer?: Outer): Counts {
    const [start, end, step] = [op.operands[counter], limit, next[counter]].map(
      (value) => lineOf(value, outer)?.offset,
    );
    const { dtype } = limit.type as TensorType;
    // Past the greatest integer the counter wraps around.
    const ends =
      typeof step === "number" &&
      step > 0 &&
      step <= 2 ** 52 &&
      end !== undefined &&
      fits(add(end, step - 1), dtype);
    const trips =
      ends && start !== undefined ? max(ceildiv(subtract(end, start), step), 0) : undefined;
    return { start, end, step, trips };
  }

  /** Python's negative indices wrap around; an index that fills an axis has none. */
  function indexLine(index: Value, outer?: Outer): Line | undefined {
    const choice = inside.get(index);
    const guard = choice?.name === "stablehlo.select" ? inside.get(choice.operands[0]) : undefined;
    const isWrap =
      isLess(guard) &&
      guard.operands[0] === choice?.operands[2] &&
      is(lineOf(guard.operands[1], outer), 0, 0);
    return lineOf(isWrap ? guard.operands[0] : index, outer);
  }

  function stacks(outer?: Outer): Map<number, Stack> {
    const found = new Map<number, Stack>();
    const { start, end, step } = counts(outer);
    if (start !== 0 || step !== 1 || end === undefined) return found;
    const uses = new Map<Value, number>();
    for (const region of op.regions)
      walk(region, ({ operands }) =>
        operands.forEach((value) => uses.set(value, (uses.get(value) ?? 0) + 1)),
      );
    body.arguments.forEach((carried, i) => {
      const write = inside.get(next[i]);
      const isPrivate =
        uses.get(carried) === 1 && uses.get(next[i]) === 1 && !uses.has(cond.arguments[i]);
      if (
        write?.name !== "stablehlo.dynamic_update_slice" ||
        write.operands[0] !== carried ||
        !isPrivate
      )
        return;
      const [[, update, ...starts], dims] = [write.operands, dimsOf(carried)];
      const axis = dims.findIndex(
        (dim, at) => same(dim, end) && sameDims(dimsOf(update), dims.with(at, 1)),
      );
      const line = axis < 0 ? undefined : indexLine(starts[axis], outer);
      const isReverse = is(line, -1, subtract(end, 1));
      if (isReverse || is(line, 1, 0)) found.set(i, { update, axis, isReverse });
    });
    return found;
  }

  return { counter, limit, counts, stacks };
}

function is(line: Line | undefined, slope: number, offset: Dim): boolean {
  return line?.slope === slope && line.offset !== undefined && same(line.offset, offset);
}

function lineFrom(op: Op, of: (operand: Value) => Line | undefined): Line | undefined {
  const { name, operands, results } = op;
  if (name === "refinery.sizes") return { slope: 0, offset: attributesOf(op, name).value[0] };
  if (name === "stablehlo.constant") return { slope: 0, offset: asInts(literalOf(op))?.[0] };
  if (name === "stablehlo.convert")
    return DTYPES[(results[0].type as TensorType).dtype].bits >= 32 ? of(operands[0]) : undefined;
  if (name !== "stablehlo.add" && name !== "stablehlo.subtract") return undefined;
  const [[a, b], sign] = [operands.map(of), name === "stablehlo.add" ? 1 : -1];
  if (!a || !b) return undefined;
  const [x, y] = [a.offset, b.offset];
  const offset =
    x === undefined || y === undefined ? undefined : guarded(() => add(x, multiply(sign, y)));
  return { slope: a.slope + sign * b.slope, offset };
}
