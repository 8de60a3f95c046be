import { DTYPES, isInteger } from "@refinery/tensor";
import type { Shape, TensorShape } from "../analysis/analysis.ts";
import { fits, guarded, holdsSizes, withContents } from "../analysis/contents.ts";
import type { Context } from "../analysis/context.ts";
import { shapeOfType } from "../analysis/shapes.ts";
import { asInts } from "../core/attributes.ts";
import { fail } from "../core/diagnostic.ts";
import type { Op } from "../core/module.ts";
import type { Element } from "../core/types.ts";
import { add, floordiv, max, multiply, product, subtract, sum } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { printElement } from "../formats/text/attribute-printer.ts";
import {
  axes,
  type Costing,
  FAMILIES,
  omit,
  type OpDef,
  perResultElement,
  SOME,
  tensor,
} from "./definition.ts";
import { ARITHMETIC } from "./size-arithmetic.ts";
import { reduceForm } from "./syntax/regions.ts";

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

export interface Window {
  readonly sizes: readonly Dim[];
  readonly strides: readonly Dim[];
  /** Low and high for each axis in turn. */
  readonly padding: readonly Dim[];
  readonly baseDilations: readonly Dim[];
  readonly windowDilations: readonly Dim[];
}

export function paddingOf(c: Context, rank: number): readonly number[] {
  const { padding } = c.op.attributes;
  const isTable =
    padding?.kind !== "dense" ||
    (padding.type.shape.length === 2 && padding.type.shape[1] === 2) ||
    rank === 0;
  c.check(isTable, "'padding' needs a row of [low, high] for each axis");
  return c.perAxis("padding", 2 * rank, 0);
}

/** How many places the window takes along each axis. */
export function windowCounts(
  c: Context,
  shape: readonly Dim[],
  window: Window,
  leastSize = 1,
): Dim[] {
  const dilated = (size: Dim, by: Dim): Dim =>
    by === 1 ? size : max(add(multiply(subtract(size, 1), by), 1), 0);
  return shape.map((size, axis) => {
    const [own, stride, base, spread] = [
      window.sizes,
      window.strides,
      window.baseDilations,
      window.windowDilations,
    ].map((list) => list[axis]);
    c.atLeast(own, leastSize, `the window's size on axis ${axis}`);
    c.atLeast(stride, 1, `the stride on axis ${axis}`);
    for (const dilation of [base, spread]) c.atLeast(dilation, 1, `a dilation on axis ${axis}`);
    const room = subtract(
      sum([dilated(size, base), window.padding[2 * axis], window.padding[2 * axis + 1]]),
      dilated(own, spread),
    );
    return c.solver.simplify(max(add(floordiv(c.solver.simplify(room), stride), 1), 0));
  });
}

function staticWindow(c: Context, rank: number): Window {
  return {
    sizes: c.perAxis(
      "window_dimensions",
      rank,
      c.op.name === "stablehlo.reduce_window" ? undefined : 1,
    ),
    strides: c.perAxis("window_strides", rank, 1),
    padding: paddingOf(c, rank),
    baseDilations: c.perAxis("base_dilations", rank, 1),
    windowDilations: c.perAxis("window_dilations", rank, 1),
  };
}

/** Exporters count a shape's elements, or test all its entries, with a reduction. */
function reducedContents(c: Context, result: TensorShape): TensorShape {
  const [[first, last, extra], args] = [c.op.regions[0].ops, c.op.regions[0].arguments];
  const [elements, init] = c.tensors().map(({ contents }) => contents);
  const arithmetic = ARITHMETIC[first.name.replace("stablehlo.", "")];
  const isPlain =
    !extra &&
    last?.operands[0] === first.results[0] &&
    first.operands.length === 2 &&
    args.every((arg) => first.operands.includes(arg));
  const isOrderless = /\.(add|multiply|maximum|minimum|and|or)$/.test(first.name);
  if (
    !elements ||
    !init ||
    !arithmetic ||
    !isPlain ||
    !isOrderless ||
    result.shape.length > 0 ||
    !holdsSizes(result.dtype)
  )
    return result;
  const step = (total: Dim | undefined, next: Dim): Dim | undefined =>
    total === undefined ? undefined : arithmetic.apply([total, next], result.dtype);
  const total = guarded(() => elements.reduce(step, init[0]));
  return total === undefined || (typeof total === "number" && !fits(total, result.dtype))
    ? result
    : withContents(result, [total]);
}

/** Upstream still reads an old form whose body combines whole slices, which nothing runs. */
function reducesSlices({ operands, regions: [body] }: Op): boolean {
  const { type } = operands[operands.length - 1];
  const isSlice = type.kind === "tensor" && type.shape.length > 0;
  return (
    isSlice &&
    body.arguments.every(
      (value) => value.type.kind === "tensor" && value.type.shape.length === type.shape.length,
    )
  );
}

const windowSize = ({ op }: Costing): Dim => product(asInts(op.attributes.window_dimensions) ?? []);

export const REDUCTIONS: readonly OpDef[] = [
  {
    name: "stablehlo.reduce",
    operands: { least: 2 },
    results: SOME,
    regions: 1,
    syntax: [reduceForm],
    infer(c) {
      if (reducesSlices(c.op))
        return c
          .tensors(0, c.op.results.length)
          .map((input) => tensor(input, omit(input.shape, c.ints("dimensions"))));
      const { inputs, shape } = inputsWithInits(c, c.operands.length / 2);
      const kept = omit(shape, c.distinctAxes(c.ints("dimensions"), shape.length, "'dimensions'"));
      const results = accumulators(c, inputs).map((element) => tensor(element, kept));
      return results.length === 1 && inputs[0].contents
        ? [reducedContents(c, results[0])]
        : results;
    },
    refine: ({ op }) =>
      reducesSlices(op)
        ? fail(
            "unsupported",
            "A reduction's initial value must be a scalar for it to run.",
            op.span,
          )
        : undefined,
    repeats: ({ operands, results }) => subtract(product(operands[0]), product(results[0])),
  },
  {
    name: "stablehlo.reduce_window",
    operands: { least: 2 },
    results: SOME,
    regions: 1,
    infer(c) {
      const { inputs, shape } = inputsWithInits(c, c.operands.length / 2);
      const counts = windowCounts(c, shape, staticWindow(c, shape.length));
      return accumulators(c, inputs).map((element) => tensor(element, counts));
    },
    repeats: (c) => multiply(perResultElement(c), subtract(windowSize(c), 1)),
  },
  {
    name: "stablehlo.select_and_scatter",
    operands: 3,
    regions: 2,
    infer(c) {
      const [operand, source] = c.tensors(0, 2);
      for (const other of [source, c.scalar(2)]) c.equalElements(operand, other, "its operands");
      c.equalSizes(
        windowCounts(c, operand.shape, staticWindow(c, operand.shape.length)),
        source.shape,
        "its windows and its source",
      );
      checkPredicate(c, 0, [operand, operand]);
      return tensor(accumulators(c, [operand], 1)[0], operand.shape);
    },
    repeats: (c) => multiply(product(c.operands[1]), subtract(windowSize(c), 1)),
  },
  {
    name: "stablehlo.sort",
    operands: SOME,
    results: SOME,
    regions: 1,
    infer(c) {
      const inputs = c.tensors();
      const shape = sharedShape(c, inputs);
      const axis = c.int("dimension", -1);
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
  },
  {
    name: "stablehlo.map",
    operands: SOME,
    regions: 1,
    infer(c) {
      const inputs = c.tensors();
      const shape = sharedShape(c, inputs);
      c.check(
        c.ints("dimensions").join() === axes(shape.length).join(),
        "'dimensions' must list every axis, in order",
      );
      const returned = c.region(0, inputs.map(scalarOf));
      c.check(returned.length === 1, `its body must return one value, not ${returned.length}`);
      const element = c.asTensor(returned[0], "the result of its body", FAMILIES.any);
      checkScalar(c, element, element, "the result of its body");
      return tensor(element, shape);
    },
    repeats: perResultElement,
  },
];
