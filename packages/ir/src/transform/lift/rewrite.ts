import { type DType, DTYPES, isFloat, realPart } from "@refinery/tensor";
import { attr, type DenseAttribute } from "../../core/attributes.ts";
import { type Op, type Region, type Value, walk } from "../../core/module.ts";
import type { Dim } from "../../dims/dim.ts";
import { attributesFor } from "../../ops/registry.ts";
import { tensorOf } from "../../passes/size-ops.ts";
import { SizedBuilder } from "../sized/builder.ts";
import {
  omitAttributes,
  type SizedFunc,
  type SizedRegion,
  type SizedValue,
  sizedValue,
} from "../sized/form.ts";
import type { Template } from "./align.ts";
import type { Constants, Recipe } from "./constants.ts";
import { type Formula, partsOf } from "./formula.ts";
import type { Slots } from "./relations.ts";
import { searchedArrays } from "./searches.ts";
import type { Slot } from "./slots.ts";

// Puts the formulas in place of the numbers.

function isIntegral(formula: Formula): boolean {
  return partsOf(formula).every((part) =>
    typeof part === "number"
      ? Number.isSafeInteger(part)
      : part.kind !== "unary" &&
        (part.kind !== "binary" || (part.op !== "divide" && part.op !== "power")),
  );
}

/** An f32 model stays free of f64, which some devices lack. */
function workingType(formula: Formula, dtype: DType): DType {
  if (isIntegral(formula)) return "i64";
  return isFloat(dtype) && dtype !== "f64" ? "f32" : "f64";
}

function compute(
  b: SizedBuilder,
  formula: Formula,
  dtype: DType,
  dims: readonly Dim[],
): SizedValue {
  const working = workingType(formula, dtype);
  // What does not depend on the position stays a scalar until it meets something that does.
  const together = (parts: readonly Formula[]) => {
    const values = parts.map(of);
    return values.some((value) => value.dims.length > 0)
      ? values.map((value) => b.broadcast(value, dims))
      : values;
  };
  const of = (part: Formula): SizedValue => {
    if (typeof part === "number") return b.scalar(working, part);
    switch (part.kind) {
      case "size":
        return b.convert(b.sizes([part.dim], []), working);
      case "index":
        return b.iota(working, dims, part.axis);
      case "unary":
        return b.op(part.op, [of(part.operand)]);
      case "binary":
        return b.op(part.op, together([part.left, part.right]));
      case "if": {
        const [left, right, below, otherwise] = together(part.parts);
        return b.select(b.compare("LT", left, right), below, otherwise);
      }
    }
  };
  const value = of(formula);
  const isRounded = working === "f64" && !isFloat(dtype);
  return b.convert(isRounded ? b.op("round_nearest_even", [value]) : value, dtype);
}

function build(b: SizedBuilder, op: Op, recipe: Recipe, { type, dims }: SizedValue): SizedValue {
  const { dtype } = type;
  const joined = (parts: readonly Formula[]): SizedValue => {
    const values = parts.map((part) => compute(b, part, realPart(dtype), dims));
    if (values.length === 1) return values[0];
    const shape = values.some((value) => value.dims.length > 0) ? dims : [];
    const halves = values.map((value) => b.broadcast(value, shape));
    return b.add("stablehlo.complex", halves, [sizedValue({ dtype }, shape)])[0];
  };
  if (recipe.kind === "table") return b.broadcast(joined(recipe.parts), dims);
  if (recipe.kind === "elements") {
    const elements = recipe.elements.map((parts) => b.reshape(joined(parts), [1]));
    return b.reshape(b.concatenate(elements, 0), dims);
  }
  const given = op.attributes.value as DenseAttribute;
  const value: DenseAttribute = {
    kind: "dense",
    type: { ...given.type, shape: [] },
    bytes: given.bytes.subarray(0, DTYPES[dtype].bytes),
    splat: true,
  };
  const [scalar] = b.add(op.name, [], [sizedValue(type, [])], { attributes: { value } });
  return b.broadcast(scalar, dims);
}

export function rewrite(template: Template, slots: Slots, constants: Constants): SizedFunc[] {
  const values = new Map<Value, SizedValue>();
  const users = new Map<Value, Op>();
  for (const { body } of template.functions)
    walk(body, (op) => op.operands.forEach((value) => users.has(value) || users.set(value, op)));
  const searched = searchedArrays(template);
  const formulas = (list: readonly Slot[] = []) => list.map((slot) => slot.formula);
  const define = (value: Value): SizedValue => {
    const made = sizedValue(tensorOf(value), formulas(slots.shapes.get(value)), value);
    values.set(value, made);
    return made;
  };

  function rewriteRegion(region: Region): SizedRegion {
    const b = new SizedBuilder();
    const args = region.arguments.map(define);
    // The copies that were made of one op, for its several uses, are one again where they agree.
    const copies = new Map<Op, Map<string, SizedValue>>();
    for (const op of region.ops) {
      b.origin = op;
      const peers = template.peers.get(op) ?? [op];
      const results = op.results.map(define);
      const operands = op.operands.map((value) => values.get(value) as SizedValue);
      const isConstant = op.name === "stablehlo.constant";
      const recipe = isConstant
        ? constants.explain(peers, results[0].dims, {
            user: users.get(op.results[0]),
            searched: searched.get(op)?.flatMap((array) => formulas(slots.shapes.get(array))) ?? [],
          })
        : undefined;
      if (
        operands.length === 0 &&
        results.length === 1 &&
        (isConstant || op.name === "stablehlo.iota")
      ) {
        const key = JSON.stringify([recipe, results[0].dims]);
        const known = copies.get(peers[0]) ?? new Map<string, SizedValue>();
        copies.set(peers[0], known);
        if (!known.has(key)) {
          const made = recipe
            ? build(b, op, recipe, results[0])
            : b.add(op.name, [], results, { attributes: op.attributes })[0];
          known.set(key, Object.assign(made, { name: results[0].name }));
        }
        values.set(op.results[0], known.get(key) as SizedValue);
        continue;
      }
      const sized = Object.entries(slots.attributes.get(op) ?? {});
      const entries = sized.map(([name, list]) => [name, attr.sizes(formulas(list))]);
      const isCall = op.name === "stablehlo.custom_call";
      const sizedConfig = entries.length > 0 ? Object.fromEntries(entries) : undefined;
      b.add(op.name, operands, results, {
        attributes: isCall
          ? attributesFor(op.name, { sizedConfig }, op.attributes)
          : omitAttributes(
              op.attributes,
              sized.map(([name]) => name),
            ),
        sizes: Object.fromEntries(
          isCall ? [] : sized.map(([name, list]) => [name, formulas(list)]),
        ),
        regions: op.regions.map(rewriteRegion),
      });
    }
    return { arguments: args, ops: b.ops };
  }

  return template.functions.map((func) => ({ ...func, body: rewriteRegion(func.body) }));
}
