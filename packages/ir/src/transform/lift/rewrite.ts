import { type DType, isFloat, realPart } from "@refinery/tensor";
import { Builder, type SizedBuilder } from "../../build/builder.ts";
import { attr, type Attributes, type DenseAttribute } from "../../core/attributes.ts";
import { writeFields } from "../../core/fields.ts";
import { type Op, type Region, type Value, walk } from "../../core/module.ts";
import { type SizedRegion, type SizedValue, sizedValue, tensorOf } from "../../core/sized.ts";
import type { Dim } from "../../dims/dim.ts";
import { attributesFor, fieldsOf, literalOf } from "../../ops/registry.ts";
import type { SizedFunc } from "../sized/form.ts";
import type { Template } from "./align.ts";
import { type Constants, elementOf, type Recipe } from "./constants.ts";
import { type Formula, partsOf } from "./formula.ts";
import type { Site } from "./hints.ts";
import type { Slots } from "./shapes.ts";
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
  const of = (part: Formula): SizedValue => {
    if (typeof part === "number") return b.scalar(working, part);
    switch (part.kind) {
      case "size":
        return b.convert(b.sizes([part.dim], []), working);
      case "index":
        return b.iota(working, dims, part.axis);
      case "unary":
        return b.math(part.op, of(part.operand));
      case "binary":
        return b.math(part.op, of(part.left), of(part.right));
      case "if": {
        const [left, right, below, otherwise] = part.parts.map(of);
        return b.select(b.compare("LT", left, right), below, otherwise);
      }
    }
  };
  const value = of(formula);
  const isRounded = working === "f64" && !isFloat(dtype);
  return b.convert(isRounded ? b.math("round_nearest_even", value) : value, dtype);
}

function build(b: SizedBuilder, op: Op, recipe: Recipe, { type, dims }: SizedValue): SizedValue {
  const { dtype } = type;
  const joined = (parts: readonly Formula[]): SizedValue => {
    const values = parts.map((part) => compute(b, part, realPart(dtype), dims));
    return values.length === 1 ? values[0] : b.math("complex", ...values);
  };
  if (recipe.kind === "table") return b.broadcast(joined(recipe.parts), dims);
  if (recipe.kind === "elements") {
    const elements = recipe.elements.map((parts) => b.reshape(joined(parts), [1]));
    return b.reshape(b.concatenate(elements, 0), dims);
  }
  return b.broadcast(b.constant(elementOf(literalOf(op) as DenseAttribute)), dims);
}

const formulas = (list: readonly Slot[] = []) => list.map((slot) => slot.formula);

function withFormulas({ name, attributes }: Op, fields: Site["fields"] = {}): Attributes {
  const lists = Object.entries(fields).map(([key, list]) => [key, formulas(list)] as const);
  if (lists.length === 0) return attributes;
  if (name === "stablehlo.custom_call") {
    const sizedConfig = Object.fromEntries(lists.map(([key, dims]) => [key, attr.sizes(dims)]));
    return attributesFor(name, { sizedConfig }, attributes);
  }
  const values = lists.map(([key, dims]) => [key, key === "k" ? dims[0] : dims]);
  return writeFields(fieldsOf(name), Object.fromEntries(values), attributes);
}

export function rewrite(template: Template, slots: Slots, constants: Constants): SizedFunc[] {
  const values = new Map<Value, SizedValue>();
  const users = new Map<Value, Op>();
  for (const { body } of template.functions)
    walk(body, (op) => op.operands.forEach((value) => users.has(value) || users.set(value, op)));
  const searched = searchedArrays(template);
  const define = (value: Value): SizedValue => {
    const made = sizedValue(tensorOf(value), formulas(slots.shapes.get(value)), value);
    values.set(value, made);
    return made;
  };

  function rewriteRegion(region: Region): SizedRegion {
    const b = new Builder<SizedValue>();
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
            : b.push(op.name, [], results, op.attributes)[0];
          known.set(key, Object.assign(made, { name: results[0].name }));
        }
        values.set(op.results[0], known.get(key) as SizedValue);
        continue;
      }
      const attributes = withFormulas(op, slots.attributes.get(op));
      b.push(op.name, operands, results, attributes, op.regions.map(rewriteRegion));
    }
    return { arguments: args, ops: b.ops };
  }

  return template.functions.map((func) => ({ ...func, body: rewriteRegion(func.body) }));
}
