import { asInts, asString, type Dim } from "@refinery/ir";
import {
  add,
  multiply,
  returned,
  same,
  sameDims,
  type SizedOp,
  type SizedValue,
  SIZES_OP,
  subtract,
  walkSized,
} from "@refinery/ir/sized";
import { isInteger } from "@refinery/tensor";
import type { Site } from "../site.ts";

// Recognises lax.scan in a while loop. Left as it is, each step would copy the whole of every output.

/** A carried array that each step fills one more slice of, and nothing reads. */
export interface Stack {
  readonly update: SizedValue;
  readonly axis: number;
  readonly isReverse: boolean;
}

export interface Counting {
  readonly count: Dim;
  /** By the position among the carried values. */
  readonly stacks: ReadonlyMap<number, Stack>;
}

/** `slope * counter + offset`. */
interface Line {
  readonly slope: number;
  readonly offset: Dim;
}

/** For a loop that counts from 0 up to a bound that the sizes fix. */
export function countingOf({ op, definitionOf }: Site): Counting | undefined {
  const [cond, body] = op.regions;
  const next = returned(body);
  const test = definitionOf(returned(cond)[0]);
  if (test?.name !== "stablehlo.compare" || asString(test.attributes.comparison_direction) !== "LT")
    return undefined;
  const counter = cond.arguments.indexOf(test.operands[0]);

  function lineOf(value: SizedValue, depth = 0): Line | undefined {
    if (!isInteger(value.type.dtype) || value.dims.length > 0 || depth > 8) return undefined;
    if (value === body.arguments[counter]) return { slope: 1, offset: 0 };
    const of = (operand: SizedValue) => lineOf(operand, depth + 1);
    const carried = Math.max(cond.arguments.indexOf(value), body.arguments.indexOf(value));
    if (carried >= 0)
      return next[carried] === body.arguments[carried] ? of(op.operands[carried]) : undefined;
    const {
      name,
      operands = [],
      sizes,
      attributes,
    } = definitionOf(value) ?? ({} as Partial<SizedOp>);
    if (name === SIZES_OP) return sizes && { slope: 0, offset: sizes.value[0] };
    if (name === "stablehlo.constant") {
      const offset = asInts(attributes?.value)?.[0];
      return offset !== undefined && Number.isSafeInteger(offset)
        ? { slope: 0, offset }
        : undefined;
    }
    if (name === "stablehlo.convert")
      return /32|64/.test(value.type.dtype) ? of(operands[0]) : undefined;
    if (name === "stablehlo.select") {
      // Python's negative indices wrap around; an index that fills an axis has none.
      const guard = definitionOf(operands[0]);
      const isWrap =
        guard?.name === "stablehlo.compare" &&
        asString(guard.attributes.comparison_direction) === "LT" &&
        guard.operands[0] === operands[2];
      const limit = isWrap ? of(guard.operands[1]) : undefined;
      return depth === 0 && limit?.slope === 0 && limit.offset === 0 ? of(operands[2]) : undefined;
    }
    if (name !== "stablehlo.add" && name !== "stablehlo.subtract") return undefined;
    const [a, b] = operands.map(of);
    const sign = name === "stablehlo.add" ? 1 : -1;
    return (
      a && b && { slope: a.slope + sign * b.slope, offset: add(a.offset, multiply(sign, b.offset)) }
    );
  }

  const is = (line: Line | undefined, slope: number, offset: Dim) =>
    line?.slope === slope && same(line.offset, offset);
  const bound = counter < 0 ? undefined : lineOf(test.operands[1], 1);
  if (
    bound?.slope !== 0 ||
    !is(lineOf(op.operands[counter], 1), 0, 0) ||
    !is(lineOf(next[counter], 1), 1, 1)
  )
    return undefined;
  const count = bound.offset;

  const uses = new Map<SizedValue, number>();
  for (const region of op.regions)
    walkSized(region, ({ operands }) =>
      operands.forEach((value) => uses.set(value, (uses.get(value) ?? 0) + 1)),
    );
  const stacks = new Map<number, Stack>();
  body.arguments.forEach((carried, i) => {
    const write = definitionOf(next[i]);
    const isPrivate =
      uses.get(carried) === 1 && uses.get(next[i]) === 1 && !uses.has(cond.arguments[i]);
    if (
      write?.name !== "stablehlo.dynamic_update_slice" ||
      write.operands[0] !== carried ||
      !isPrivate
    )
      return;
    const [, update, ...starts] = write.operands;
    const axis = carried.dims.findIndex(
      (dim, at) => same(dim, count) && sameDims(update.dims, carried.dims.with(at, 1)),
    );
    const line = axis < 0 ? undefined : lineOf(starts[axis]);
    const isReverse = is(line, -1, subtract(count, 1));
    if (isReverse || is(line, 1, 0)) stacks.set(i, { update, axis, isReverse });
  });
  return { count, stacks };
}
