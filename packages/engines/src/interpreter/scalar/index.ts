import { attributesOf, type Op, opsWith } from "@refinery/ir";
import { type DType, DTYPES, isFloat } from "@refinery/tensor";
import { SPECIAL_BINARY, SPECIAL_UNARY } from "../../special/index.ts";
import { dtypeOf } from "../kernel.ts";
import type { Row } from "../rows.ts";
import { compareRow } from "./compare.ts";
import { complexFunction, fromParts } from "./complex.ts";
import { convertRow } from "./convert.ts";
import { FLOAT, nextAfter, reducePrecision } from "./float.ts";
import { BOOLEAN, integerRow } from "./integer.ts";
import { lift, liftComplex } from "./lift.ts";

/** An op that needs nothing but its name and its element types. */
export function arithmeticRow(name: string, from: DType, to = from): Row | undefined {
  const { kind } = DTYPES[from];
  if (kind === "complex") {
    const f = complexFunction(name);
    return f && liftComplex(f, from, to);
  }
  if (kind === "signed" || kind === "unsigned") return integerRow(name, from);
  const f =
    kind === "boolean"
      ? BOOLEAN[name]
      : (FLOAT[name] ?? SPECIAL_UNARY[name] ?? SPECIAL_BINARY[name]);
  return f && lift(f, to);
}

function selectRow(lanes: number): Row {
  return (count, [out, pred, onTrue, onFalse]) => {
    for (let n = 0; n < count; n++) {
      const { data, at, step } = pred.data[pred.at + n * pred.step] ? onTrue : onFalse;
      out.data[out.at + n * out.step] = data[at + n * step];
      if (lanes === 2) out.data[out.at + n * out.step + 1] = data[at + n * step + 1];
    }
  };
}

function clampRow(dtype: DType): Row {
  const maximum = arithmeticRow("stablehlo.maximum", dtype)!;
  const minimum = arithmeticRow("stablehlo.minimum", dtype)!;
  return (count, [out, min, operand, max]) => {
    maximum(count, [out, operand, min]);
    minimum(count, [out, out, max]);
  };
}

type RowMaker = (from: DType, to: DType, op: Op) => Row | undefined;

const OTHERS: Readonly<Record<string, RowMaker | undefined>> = {
  "chlo.next_after": (from) => (isFloat(from) ? lift(nextAfter(from), from) : undefined),
  "stablehlo.clamp": clampRow,
  "stablehlo.compare"(from, _, op) {
    const { direction, compareType } = attributesOf(op, "stablehlo.compare");
    return compareRow(from, direction, compareType);
  },
  "stablehlo.complex": (from, to) =>
    from === "f32" || from === "f64" ? liftComplex(fromParts, from, to) : undefined,
  "stablehlo.convert": convertRow,
  "stablehlo.reduce_precision"(from, _, op) {
    const { exponentBits, mantissaBits } = attributesOf(op, "stablehlo.reduce_precision");
    return isFloat(from)
      ? lift(reducePrecision(from, exponentBits, mantissaBits), from)
      : undefined;
  },
  "stablehlo.select": (_, to) => selectRow(DTYPES[to].lanes),
};

export const ELEMENTWISE_OPS: ReadonlySet<string> = new Set(opsWith("core", "elementwise"));

/** Undefined for an op that is not elementwise, or not defined on its element type. */
export function scalarRow(op: Op, name = op.name): Row | undefined {
  if (!ELEMENTWISE_OPS.has(name)) return undefined;
  const [from, to] = [dtypeOf(op.operands[0]), dtypeOf(op.results[0])];
  const special = OTHERS[name];
  return special ? special(from, to, op) : arithmeticRow(name, from, to);
}
