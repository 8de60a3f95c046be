import { checkName, customCallTarget, fail, readLibraryCall } from "@refinery/ir";
import {
  axes,
  returned,
  type SizedOp,
  type SizedRegion,
  type SizedValue,
  walkSized,
} from "@refinery/ir/sized";
import { DTYPES, realPart } from "@refinery/tensor";
import type { Builder } from "./builder.ts";
import { threefry } from "./math/integer.ts";
import { CONTRACTIONS } from "./ops/contraction.ts";
import { CONTROL } from "./ops/control.ts";
import { elementwise, isElementwise } from "./ops/elementwise.ts";
import { FOURIER } from "./ops/fourier.ts";
import { INDEXING } from "./ops/indexing.ts";
import { MOVEMENT } from "./ops/movement.ts";
import { REDUCTIONS } from "./ops/reduction.ts";
import { SORTING } from "./ops/sort.ts";
import { WINDOWS } from "./ops/window.ts";
import { DATA_TYPES } from "./protobuf.ts";
import { carrierOf, type Held, held, refuse, type Rule, type Site, wiresOf } from "./site.ts";

const customCall: Rule = ({ g, op, operands }) => {
  const routine = readLibraryCall(op)?.target.routine;
  if (routine === "threefry")
    return threefry(g, wiresOf(g, operands)).map((wire) => held([wire], op.results[0].dims));
  if (routine) return refuse(op, `: it has no op for this linear algebra (${routine})`);
  const message = `ONNX cannot express the custom call @${customCallTarget(op)}. Export the model with plain ops in its place.`;
  return fail("onnx-unsupported", message, op.span);
};

const RULES = new Map<string, Rule>(
  Object.entries({
    ...MOVEMENT,
    ...INDEXING,
    ...REDUCTIONS,
    ...WINDOWS,
    ...SORTING,
    ...CONTRACTIONS,
    ...FOURIER,
    ...CONTROL,
    "stablehlo.custom_call": customCall,
  }),
);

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
  walkSized(entry, (op) => op.results.forEach((value) => definitions.set(value, op)));
  const use = (value: SizedValue) => values.get(value) as Held;

  function translateOp(op: SizedOp): readonly Held[] {
    if (checkName(op))
      fail(
        "onnx-unsupported",
        `ONNX has no op like ${checkName(op)}. Use refinery check, or return the value.`,
        op.span,
      );
    for (const value of op.results) checkType(value, op.span);
    const rule =
      RULES.get(op.name) ?? (isElementwise(op) ? (s: Site) => [elementwise(s)] : refuse(op, ""));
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

  function run(region: SizedRegion, given: readonly Held[], wanted = returned(region)): Held[] {
    region.arguments.forEach((value, i) => values.set(value, given[i]));
    for (const op of region.ops.slice(0, -1))
      translateOp(op).forEach((result, i) => values.set(op.results[i], result));
    return wanted.map(use);
  }

  return run(entry, args);
}
