import { DTYPES, isInteger } from "@refinery/tensor";
import type { Shape, TensorShape } from "./inference/shapes.ts";
import { fits, guarded, holdsSizes, withContents } from "./inference/contents.ts";
import type { Context } from "./inference/context.ts";
import { shapeOfType } from "./inference/shapes.ts";
import { field } from "../core/fields.ts";
import type { Op } from "../core/module.ts";
import { soleOp } from "../core/regions.ts";
import type { Element } from "../core/types.ts";
import { multiply, product, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { printElement } from "../syntax/attribute-printer.ts";
import { axes, define, FAMILIES, omit, perResultElement, SOME, tensor } from "./definition.ts";
import { ARITHMETIC } from "./size-arithmetic.ts";
import { reduceForm } from "./syntax/regions.ts";
import { paddingField, slides, windowCounts } from "./windows.ts";

// Ops that apply a region to elements.

const scalarOf = (element: Element): TensorShape => tensor(element, []);

/** The spec's `is_promotable`. */
function isPromotable(from: Element, to: Element): boolean {
  const kind = ({ dtype }: Element): string => (isInteger(dtype) ? "integer" : DTYPES[dtype].kind);
  const sameKind =
    kind(from) === kind(to) && from.quantization?.expressed === to.quantization?.expressed;
  return sameKind && DTYPES[from.dtype].bits <= DTYPES[to.dtype].bits;
}

/** Checks what a body of `(…accumulators, …elements)` takes and returns, and gives its types. */
export function accumulators(c: Context, inputs: readonly Element[], index = 0): TensorShape[] {
  const declared = c.op.regions[index].arguments;
  const count = inputs.length;
  c.check(
    declared.length === 2 * count,
    `its body takes ${declared.length} arguments, but needs ${2 * count}`,
  );
  const own = inputs.map((input, i) => {
    const type = c.asTensor(
      shapeOfType(declared[i].type, () => c.open("runtime")),
      `argument ${i} of its body`,
    );
    c.check(
      isPromotable(input, type),
      `its body works on ${printElement(type)}, which cannot hold ${printElement(input)}`,
    );
    return scalarOf(type);
  });
  const returned = c.region(index, [...own, ...own]);
  c.check(
    returned.length === count,
    `its body returns ${returned.length} values, but must return ${count}`,
  );
  returned.forEach((shape, i) => checkScalar(c, shape, own[i], `result ${i} of its body`));
  return own;
}

export function checkScalar(c: Context, shape: Shape, element: Element, role: string): void {
  const own = c.asTensor(shape, role);
  const suits = own.shape.length === 0 && own.dtype === element.dtype;
  if (!suits) c.fail(`${role} must be ${c.show(scalarOf(element))}, not ${c.show(own)}`);
}

function checkPredicate(c: Context, index: number, args: readonly Element[]): void {
  const returned = c.region(index, args.map(scalarOf));
  c.check(returned.length === 1, `its comparison must return one value, not ${returned.length}`);
  checkScalar(c, returned[0], { dtype: "i1" }, "the result of its comparison");
}

export function sharedShape(c: Context, inputs: readonly TensorShape[]): readonly Dim[] {
  return inputs.reduce(
    (shape, input) => c.equalSizes(shape, input.shape, "its inputs"),
    inputs[0].shape,
  );
}

/** The first `2 * count` operands: inputs of one shape, then an initial value for each. */
export function inputsWithInits(
  c: Context,
  count: number,
): { inputs: TensorShape[]; shape: readonly Dim[] } {
  c.check(Number.isInteger(count) && count >= 1, "it needs an initial value for each input");
  const inputs = c.tensors(0, count);
  inputs.forEach((input, i) =>
    c.equalElements(input, c.scalar(count + i), "an input and its initial value"),
  );
  return { inputs, shape: sharedShape(c, inputs) };
}

/** Exporters count a shape's elements, or test all its entries, with a reduction. */
function reducedContents(c: Context, result: TensorShape): TensorShape {
  const name = soleOp(c.op.regions[0])?.name.replace("stablehlo.", "") ?? "";
  const [elements, init] = c.tensors().map(({ contents }) => contents);
  const arithmetic = /^(add|multiply|maximum|minimum|and|or)$/.test(name) && ARITHMETIC[name];
  if (!elements || !init || !arithmetic || result.shape.length > 0 || !holdsSizes(result.dtype))
    return result;
  const step = (total: Dim | undefined, next: Dim): Dim | undefined =>
    total === undefined ? undefined : arithmetic.apply([total, next], result.dtype);
  const total = guarded(() => elements.reduce(step, init[0]));
  return total === undefined || (typeof total === "number" && !fits(total, result.dtype))
    ? result
    : withContents(result, [total]);
}

/** Upstream still reads an old form whose body combines whole slices, which nothing runs. */
export function reducesSlices({ operands, regions: [body] }: Op): boolean {
  const { type } = operands[operands.length - 1];
  const isSlice = type.kind === "tensor" && type.shape.length > 0;
  return (
    isSlice &&
    body.arguments.every(
      (value) => value.type.kind === "tensor" && value.type.shape.length === type.shape.length,
    )
  );
}

export const REDUCTIONS = [
  define({
    name: "stablehlo.reduce",
    traits: ["core"],
    attributes: { dimensions: field.ints("dimensions") },
    operands: { least: 2 },
    results: SOME,
    regions: 1,
    syntax: [reduceForm],
    infer(c, { dimensions }) {
      if (reducesSlices(c.op))
        return c
          .tensors(0, c.op.results.length)
          .map((input) => tensor(input, omit(input.shape, dimensions)));
      const { inputs, shape } = inputsWithInits(c, c.operands.length / 2);
      const kept = omit(shape, c.distinctAxes(dimensions, shape.length, "'dimensions'"));
      const results = accumulators(c, inputs).map((element) => tensor(element, kept));
      return results.length === 1 && inputs[0].contents
        ? [reducedContents(c, results[0])]
        : results;
    },
    repeats: ({ operands, results }) => subtract(product(operands[0]), product(results[0])),
  }),
  define({
    name: "stablehlo.reduce_window",
    traits: ["core"],
    attributes: {
      windowDimensions: field.perAxis(field.sizes("window_dimensions")),
      windowStrides: field.filled(field.sizes("window_strides"), 1),
      padding: paddingField((rank) => rank),
      baseDilations: field.filled(field.ints("base_dilations"), 1),
      windowDilations: field.filled(field.ints("window_dilations"), 1),
    },
    operands: { least: 2 },
    results: SOME,
    regions: 1,
    infer(c, window) {
      const { inputs, shape } = inputsWithInits(c, c.operands.length / 2);
      const counts = windowCounts(c, shape, slides(window));
      return accumulators(c, inputs).map((element) => tensor(element, counts));
    },
    repeats: (c, { windowDimensions }) =>
      multiply(perResultElement(c), subtract(product(windowDimensions), 1)),
  }),
  define({
    name: "stablehlo.select_and_scatter",
    traits: ["core"],
    attributes: {
      windowDimensions: field.filled(field.ints("window_dimensions"), 1),
      windowStrides: field.filled(field.ints("window_strides"), 1),
      padding: paddingField((rank) => rank),
    },
    operands: 3,
    regions: 2,
    infer(c, window) {
      const [operand, source] = c.tensors(0, 2);
      for (const other of [source, c.scalar(2)]) c.equalElements(operand, other, "its operands");
      c.equalSizes(
        windowCounts(c, operand.shape, slides(window)),
        source.shape,
        "its windows and its source",
      );
      checkPredicate(c, 0, [operand, operand]);
      return tensor(accumulators(c, [operand], 1)[0], operand.shape);
    },
    repeats: (c, { windowDimensions }) =>
      multiply(product(c.operands[1]), subtract(product(windowDimensions), 1)),
  }),
  define({
    name: "stablehlo.sort",
    traits: ["core"],
    attributes: {
      /** A negative one counts from the end. */
      dimension: field.lenient(field.int("dimension"), -1),
      isStable: field.flag("is_stable"),
    },
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c, { dimension: axis }) {
      const inputs = c.tensors();
      const shape = sharedShape(c, inputs);
      c.check(
        axis >= -shape.length && axis < shape.length,
        `'dimension' is ${axis}, but there are ${shape.length} axes`,
      );
      checkPredicate(
        c,
        0,
        inputs.flatMap((input) => [input, input]),
      );
      return inputs.map((input) => tensor(input, shape));
    },
    repeats: perResultElement,
  }),
  define({
    name: "stablehlo.map",
    traits: ["core"],
    attributes: { dimensions: field.ints("dimensions") },
    operands: SOME,
    regions: 1,
    infer(c, { dimensions }) {
      const inputs = c.tensors();
      const shape = sharedShape(c, inputs);
      c.check(
        dimensions.join() === axes(shape.length).join(),
        "'dimensions' must list every axis, in order",
      );
      const returned = c.region(0, inputs.map(scalarOf));
      c.check(returned.length === 1, `its body must return one value, not ${returned.length}`);
      const element = c.asTensor(returned[0], "the result of its body", FAMILIES.any);
      checkScalar(c, element, element, "the result of its body");
      return tensor(element, shape);
    },
    repeats: perResultElement,
  }),
];
