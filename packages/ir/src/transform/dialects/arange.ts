import { isInteger } from "@refinery/tensor";
import { denseTensor } from "../../core/attributes.ts";
import { type Func, type Op, type Value, walk } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { tensorType } from "../../core/types.ts";
import { define, type Replace } from "./replace.ts";

// torch-mlir gives arange the length ceil((end - start) / step), in floats. Sizes are followed only
// through integers, so the same length is written in those.

/** A constant, plus or minus some integers. */
interface Sum {
  readonly constant: number;
  readonly terms: readonly (readonly [sign: number, value: Value])[];
}

const CARRIES = /^(stablehlo\.(convert|reshape)|tensor\.from_elements|arith\.(sitofp|extf))$/;
const MAX_DEPTH = 12;
/** Floats hold multiples of these steps exactly, so both ways give one length. */
const SCALES = Array.from({ length: 11 }, (_, bits) => 2 ** bits);

const holdsIntegers = ({ type }: Value) => "dtype" in type && isInteger(type.dtype);
const isOne = ({ type }: Value) =>
  type.kind === "scalar" || (type.kind === "tensor" && type.shape.every((size) => size === 1));

function constantOf({ name, attributes: { value } }: Op): number | undefined {
  if (!name.endsWith(".constant")) return undefined;
  if (value?.kind === "dense") return Number(denseTensor(value).data[0]);
  return value?.kind === "int" || value?.kind === "float" ? Number(value.value) : undefined;
}

export function arangeLengths({ body }: Func): Replace {
  const definitions = new Map<Value, Op>();
  const lengths = new Set<Op | undefined>();
  walk(body, (op) => {
    for (const result of op.results) definitions.set(result, op);
    if (op.name !== "stablehlo.dynamic_iota") return;
    const source = definitions.get(op.operands[0]);
    lengths.add(
      source?.name === "stablehlo.reshape" ? definitions.get(source.operands[0]) : source,
    );
  });
  const madeBy = (value: Value, name: RegExp) =>
    [definitions.get(value)].find((op) => op && name.test(op.name));

  function sumOf(value: Value, depth = 0): Sum | undefined {
    const op = definitions.get(value);
    if (!isOne(value) || depth > MAX_DEPTH) return undefined;
    const constant = op && constantOf(op);
    if (constant !== undefined) return { constant, terms: [] };
    const [x, y] = op?.operands ?? [];
    const inner = x && CARRIES.test(op!.name) ? sumOf(x, depth + 1) : undefined;
    if (holdsIntegers(value)) {
      if (inner?.terms.length === 0 && holdsIntegers(x)) return inner;
      return value.type.kind === "tensor" ? { constant: 0, terms: [[1, value]] } : undefined;
    }
    if (!y || !/^(stablehlo\.|chlo\.broadcast_)(add|subtract)$/.test(op!.name)) return inner;
    const [left, right] = [x, y].map((operand) => sumOf(operand, depth + 1));
    const sign = op!.name.endsWith("add") ? 1 : -1;
    if (!left || !right) return undefined;
    return {
      constant: left.constant + sign * right.constant,
      terms: [...left.terms, ...right.terms.map(([own, term]) => [sign * own, term] as const)],
    };
  }

  return (op, b) => {
    if (!lengths.has(op) || op.name !== "stablehlo.convert") return false;
    const ceil = madeBy(op.operands[0], /^stablehlo\.ceil$/);
    const divide = ceil && madeBy(ceil.operands[0], /^(stablehlo\.|chlo\.broadcast_)divide$/);
    const [span, step] = divide?.operands.map((operand) => sumOf(operand)) ?? [];
    if (!span || !step || step.terms.length > 0 || step.constant === 0) return false;
    const scale = SCALES.find((by) =>
      [span, step].every(({ constant }) => Number.isSafeInteger(constant * by)),
    );
    if (!scale) return false;
    const factor = scale * Math.sign(step.constant);
    const numerator = span.terms.reduce<Value>(
      (sum, [sign, term]) =>
        b.plus(sum, b.times(b.reshape(b.convert(term, "i64"), []), sign * factor)),
      b.scalar("i64", span.constant * factor),
    );
    const denominator = b.scalar("i64", step.constant * factor);
    const [length] = b.add("arith.ceildivsi", [numerator, denominator], [tensorType("i64", [])]);
    const { dtype, shape } = tensorOf(op.results[0]);
    return define(b, op, [
      b.convert(
        b.reshape(
          length,
          shape.map(() => 1),
        ),
        dtype,
      ),
    ]);
  };
}
