import type { Shape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { shapeLeaves } from "./inference/shapes.ts";
import { asString, attr } from "../core/attributes.ts";
import { DiagnosticError } from "../core/diagnostic.ts";
import type { Read } from "../core/fields.ts";
import { CALLED, customCallTarget, type Op } from "../core/module.ts";
import { isStatic, type Type } from "../core/types.ts";
import { CALL } from "../library/attributes.ts";
import { libraryCallShapes } from "../library/call.ts";
import { DIMS } from "../library/routines.ts";
import type { Dim } from "../dims/dim.ts";
import { sameType } from "../syntax/attribute-printer.ts";
import { ANY, define } from "./definition.ts";
import { SIZED_CALLS } from "./sized-calls.ts";
import { attributes, functionType, operandsInParentheses, symbol } from "./syntax/pieces.ts";

type Call = Read<typeof CALL>;

export function isSizedCall(op: Op): boolean {
  return SIZED_CALLS.has(customCallTarget(op) ?? "") || CALL.shapeOperands.name in op.attributes;
}

/** Targets whose one result is their operand's size. */
const LIKE_OPERAND =
  /^(Sharding|LayoutConstraint|annotate_device_placement|xla\.sdy\.FuncResultSharding|mhlo\.(a?(cos|sin|tan)h?|erf))$/;

function checkLayouts(c: Context, { operandLayouts, resultLayouts }: Call): void {
  const { operands, results } = c.op;
  c.check(
    !operandLayouts === !resultLayouts,
    "it needs layouts for both operands and results, or for neither",
  );
  if (!operandLayouts || !resultLayouts) return;
  const [only] = results;
  const made =
    results.length === 1 && only.type.kind === "tuple"
      ? only.type.elements
      : results.map(({ type }) => type);
  for (const [listed, types] of [
    [operandLayouts, operands.map(({ type }) => type)],
    [resultLayouts, made],
  ] as const) {
    c.check(listed.length === types.length, "it needs one layout for each operand and result");
    types.forEach((type, i) => {
      if (type.kind === "opaque" || type.kind === "unranked") return;
      const [order, rank] = [listed[i], type.kind === "tensor" ? type.shape.length : 0];
      c.check(
        type.kind !== "tuple" && order.length === rank,
        "a layout names each axis of a tensor once",
      );
      c.distinctAxes(order, rank, "a layout");
    });
  }
}

function checkAliases(c: Context, { aliases }: Call): void {
  const { operands, results } = c.op;
  const whole: Type =
    results.length === 1
      ? results[0].type
      : { kind: "tuple", elements: results.map(({ type }) => type) };
  const part = (type: Type | undefined, path: readonly number[]): Type =>
    path.reduce((outer, i) => (outer?.kind === "tuple" ? outer.elements[i] : undefined), type) ??
    c.fail("an alias names an operand or result that is not there");
  for (const alias of aliases) {
    const from = part(operands[alias.operandIndex]?.type, alias.operandTupleIndices);
    const to = part(whole, alias.outputTupleIndices);
    c.check(
      sameType(from, to) || !isStatic(from) || !isStatic(to),
      "an aliased operand and result must have the same type",
    );
  }
}

function checkConfig(c: Context, { config, apiVersion }: Call): void {
  if (!config) return;
  if (apiVersion === 4)
    c.check(
      config.kind === "dictionary" || asString(config) === "",
      "with api_version 4, backend_config is a dictionary",
    );
  else c.check(config.kind === "string", "below api_version 4, backend_config is a string");
}

/** What the registry says of a library routine's results. Whoever runs a malformed call reports it. */
function routineShapes(c: Context): readonly (readonly (Dim | undefined)[])[] {
  const shapes = c.operands.map((operand) => (operand.kind === "tensor" ? operand.shape : []));
  try {
    return libraryCallShapes(c.op, shapes, DIMS) ?? [];
  } catch (fault) {
    if (fault instanceof DiagnosticError) return [];
    throw fault;
  }
}

function infer(c: Context, call: Call): readonly Shape[] {
  const { target, shapeOperands: stated } = call;
  checkLayouts(c, call);
  checkAliases(c, call);
  checkConfig(c, call);
  const sized = SIZED_CALLS.get(target);
  if (sized) return sized(c, call);
  const results = c.allDeclared();
  const parts = results.flatMap(shapeLeaves);

  if (stated) {
    c.distinctAxes(stated, c.operands.length, "'indices_of_shape_operands'");
    c.check(
      stated.length === parts.length,
      "'indices_of_shape_operands' needs an entry for each result",
    );
    if (parts.length === 1 && parts[0].kind === "other" && parts[0].type.kind === "unranked") {
      return [{ kind: "tensor", dtype: parts[0].type.dtype, shape: c.sizes(stated[0]) }];
    }
    parts.forEach(
      (part, i) =>
        part.kind === "tensor" &&
        c.equalSizes(part.shape, c.sizes(stated[i]), `result ${i} and its shape operand`),
    );
  }
  if (c.op.results.every(({ type }) => isStatic(type))) return results;
  const isLike = LIKE_OPERAND.test(target) && c.operands.length === 1;
  const implied = isLike ? [c.tensor(0).shape] : routineShapes(c);
  parts.forEach((part, i) => {
    if (part.kind !== "tensor" || implied[i]?.length !== part.shape.length) return;
    part.shape.forEach((size, axis) => {
      const open = c.solver.simplify(size);
      if (typeof open !== "number" && !stated)
        c.equal(
          open,
          implied[i][axis] ?? open,
          `the size of result ${i} and what its operands imply`,
        );
    });
  });
  return results;
}

export const customCall = define({
  name: "stablehlo.custom_call",
  traits: ["core"],
  attributes: CALL,
  operands: ANY,
  results: ANY,

  syntax: [
    symbol(CALLED.custom_call, attr.string),
    operandsInParentheses,
    attributes,
    functionType,
  ],
  infer,
});
