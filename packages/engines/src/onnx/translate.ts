import {
  checkName,
  customCallTarget,
  each,
  fail,
  readLibraryCall,
  ruleFor,
  threefryRounds,
  walk,
  yielded,
} from "@refinery/ir";
import { axes, type SizedOp, type SizedRegion, type SizedValue } from "@refinery/ir/sized";
import { DTYPES, realPart } from "@refinery/tensor";
import type { Builder } from "./builder.ts";
import type { Wire } from "./graph.ts";
import { dot } from "./ops/contraction.ts";
import { CONTROL } from "./ops/control.ts";
import { convolution } from "./ops/convolution.ts";
import { ELEMENTWISE } from "./ops/elementwise.ts";
import { FOURIER } from "./ops/fourier.ts";
import { INDEXING } from "./ops/indexing.ts";
import { MOVEMENT } from "./ops/movement.ts";
import { REDUCTIONS } from "./ops/reduction.ts";
import { SORTING } from "./ops/sort.ts";
import { WINDOWS } from "./ops/window.ts";
import { DATA_TYPES } from "./protobuf.ts";
import { carrierOf, type Held, held, refuse, type Rule, type Rules, wiresOf } from "./site.ts";

const customCall: Rule<"stablehlo.custom_call"> = ({ g, op, operands }) => {
  const routine = readLibraryCall(op)?.target.routine;
  if (routine === "threefry") {
    return threefryRounds<Wire>(wiresOf(g, operands), {
      constant: (value) => g.scalar("ui32", value),
      add: g.add,
      xor: g.xor,
      rotate: (x, by) => g.or(g.shift(x, "LEFT", by), g.shift(x, "RIGHT", 32 - by)),
    }).map((wire) => held([wire], op.results[0].dims));
  }
  if (routine) return refuse(op, `: it has no op for this linear algebra (${routine})`);
  const message = `ONNX cannot express the custom call @${customCallTarget(op)}. Export the model with plain ops in its place.`;
  return fail("onnx-unsupported", message, op.span);
};

const NO_OP = { refused: "it has no such op" };

const RULES: Rules = {
  ...ELEMENTWISE,
  ...MOVEMENT,
  ...INDEXING,
  ...REDUCTIONS,
  ...WINDOWS,
  ...SORTING,
  ...FOURIER,
  ...CONTROL,
  "stablehlo.dot_general": dot,
  "stablehlo.convolution": convolution,
  "stablehlo.custom_call": customCall,
  ...each(["stablehlo.cholesky", "stablehlo.triangular_solve"], () => ({
    refused: "it has no op for this linear algebra",
  })),
  ...each(["stablehlo.rng", "stablehlo.rng_bit_generator"], () => ({
    refused: "its generators give other numbers",
  })),
  ...each(
    [
      "chlo.ragged_dot",
      "chlo.scan",
      "func.call",
      "check.eq",
      "check.expect_eq",
      "check.expect_almost_eq",
      "check.expect_close",
    ],
    () => NO_OP,
  ),
};

/** Ops that only move numbers, which therefore need no rounding to a 16-bit type. */
const EXACT = new Set([
  ...Object.keys({ ...MOVEMENT, ...SORTING, ...CONTROL }).filter(
    (name) => name !== "stablehlo.iota",
  ),
  "stablehlo.gather",
]);

export function checkType({ type: { dtype }, span }: SizedValue, place = span): void {
  if (DATA_TYPES[realPart(dtype)] !== undefined) return;
  fail(
    "onnx-unsupported",
    `ONNX Runtime cannot compute in ${dtype}. Export the model with a type of 16 bits or more, or with i8.`,
    place,
  );
}

/** Adds the nodes of a region that has no calls, and gives what it returns. */
export function translate(g: Builder, entry: SizedRegion, args: readonly Held[]): Held[] {
  const values = new Map<SizedValue, Held>();
  const definitions = new Map<SizedValue, SizedOp>();
  walk(entry, (op) => op.results.forEach((value) => definitions.set(value, op)));
  const use = (value: SizedValue) => values.get(value) as Held;

  function translateOp(op: SizedOp): readonly Held[] {
    if (checkName(op))
      fail(
        "onnx-unsupported",
        `ONNX has no op like ${checkName(op)}. Use refinery check, or return the value.`,
        op.span,
      );
    for (const value of op.results) checkType(value, op.span);
    const rule = ruleFor(RULES, op) ?? NO_OP;
    if ("refused" in rule) return refuse(op, `: ${rule.refused}`);
    // Many of ONNX Runtime's kernels refuse a tensor without elements.
    if (op.results.length > 0 && op.results.every(({ dims }) => dims.includes(0))) {
      return op.results.map(({ type: { dtype }, dims }) => ({
        parts: axes(DTYPES[dtype].lanes).map(() => g.scalar(carrierOf(dtype), 0)),
        dims,
        own: [],
      }));
    }
    const results = rule({
      g,
      op,
      operands: op.operands.map(use),
      run,
      definitionOf: (value) => definitions.get(value),
    });
    return results.map((result, i) => {
      const { dtype } = op.results[i].type;
      if (!DTYPES[dtype].minifloat || EXACT.has(op.name)) return result;
      return { ...result, parts: [g.cast(g.cast(result.parts[0], dtype), "f32")] };
    });
  }

  function run(region: SizedRegion, given: readonly Held[], wanted = yielded(region)): Held[] {
    region.arguments.forEach((value, i) => values.set(value, given[i]));
    for (const op of region.ops.slice(0, -1))
      translateOp(op).forEach((result, i) => values.set(op.results[i], result));
    return wanted.map(use);
  }

  return run(entry, args);
}
