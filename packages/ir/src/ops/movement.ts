import { elementCount, rowMajorStrides } from "@refinery/tensor";
import type { Shape, TensorShape } from "./inference/shapes.ts";
import {
  constantContents,
  fits,
  followed,
  moved,
  smallShape,
  withContents,
} from "./inference/contents.ts";
import type { Context } from "./inference/context.ts";
import { hasFree } from "./inference/solver.ts";
import { field, type Read } from "../core/fields.ts";
import { add, ceildiv, max, multiply, product, same, subtract, sum } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { isBroadcastOf } from "./broadcasting.ts";
import { axes, define, FAMILIES, pick, SOME, tensor, type Trait } from "./definition.ts";
import {
  attributes,
  functionType,
  integer,
  integers,
  keyword,
  oneType,
  operands,
  usualForm,
} from "./syntax/pieces.ts";
import { constantForm, sliceRanges } from "./syntax/special.ts";

// Ops that make or rearrange elements, and the rules that their dynamic twins share.

export function constant<Name extends string, T extends Trait = never>(name: Name, ...traits: T[]) {
  return define({
    name,
    traits,
    attributes: { value: field.raw("value") },
    operands: 0,
    syntax: [constantForm],
    infer(c, { value }): Shape {
      const declared = c.declared();
      if (declared.kind !== "tensor") return declared;
      if (value.kind === "dense") {
        c.check(
          value.type.dtype === declared.dtype,
          `its value holds ${value.type.dtype}, but its result ${declared.dtype}`,
        );
        const isOpenSplat = value.splat && declared.shape.some(hasFree);
        if (!isOpenSplat)
          c.equalSizes(value.type.shape, declared.shape, "its value and its result");
      } else {
        const isScalar =
          c.op.results[0].type.kind === "scalar" && ["int", "float", "bool"].includes(value.kind);
        c.check(isScalar || value.kind === "elided", "its value must be written dense<…>");
      }
      return c.followsContents
        ? withContents(declared, constantContents(value, declared))
        : declared;
    },
  });
}

export const IOTA = { dimension: field.int("iota_dimension") };
export const BROADCAST = { dimensions: field.perAxis(field.ints("broadcast_dimensions")) };
export const DIMENSION = { dimension: field.int("dimension") };
export const SLICE_SIZES = { sliceSizes: field.perAxis(field.sizes("slice_sizes")) };

export function iota(c: Context, result: TensorShape, dimension: number): TensorShape {
  c.asTensor(result, "its result", FAMILIES.numeric);
  const axis = c.axis(dimension, result.shape.length, "iota_dimension");
  const sizes = c.followsContents ? smallShape(result) : undefined;
  if (!sizes || !fits(sizes[axis], result.dtype)) return result;
  const stride = rowMajorStrides(sizes)[axis];
  return withContents(
    result,
    axes(elementCount(sizes)).map((flat) => Math.floor(flat / stride) % sizes[axis]),
  );
}

/** Each axis of the operand has size 1, or that of the axis that it maps to. */
export function broadcastInto(
  c: Context,
  sizes: readonly Dim[],
  dimensions: readonly number[],
): TensorShape {
  const operand = c.tensor(0);
  c.distinctAxes(dimensions, sizes.length, "'dims'");
  operand.shape.forEach((own, axis) => {
    const size = sizes[dimensions[axis]];
    if (own === 1 || same(own, size) || isBroadcastOf(c, own, size)) return;
    const role = `axis ${axis} of ${c.nameOf(0)} and axis ${dimensions[axis]} of the result`;
    if (hasFree(c.solver.simplify(own)) || hasFree(c.solver.simplify(size)))
      c.equal(own, size, role);
    else if (
      !c.solver.either([
        [own, size],
        [own, 1],
      ])
    )
      c.equal(own, size, role);
  });
  return moved(c, tensor(operand, sizes), (index) =>
    dimensions.map((to, axis) => (operand.shape[axis] === 1 ? 0 : index[to])),
  );
}

export function reshapeInto(c: Context, sizes: readonly Dim[]): TensorShape {
  const operand = c.tensor(0);
  c.equal(product(operand.shape), product(sizes), "the element counts of its operand and result");
  const result = tensor(
    operand,
    sizes.map((size) => c.solver.simplify(size)),
  );
  return c.followsContents && smallShape(result) ? withContents(result, followed(c, 0)) : result;
}

export function sliceOf(
  c: Context,
  starts: readonly Dim[],
  limits: readonly Dim[],
  strides: readonly Dim[],
): TensorShape {
  const operand = c.tensor(0);
  const sizes = operand.shape.map((size, axis) => {
    c.atLeast(starts[axis], 0, `the start on axis ${axis}`);
    c.atMost(starts[axis], limits[axis], `the start on axis ${axis}`);
    c.atMost(limits[axis], size, `the limit on axis ${axis}`);
    c.atLeast(strides[axis], 1, `the stride on axis ${axis}`);
    const span = subtract(limits[axis], starts[axis]);
    return c.solver.simplify(strides[axis] === 1 ? span : ceildiv(span, strides[axis]));
  });
  const result = tensor(operand, sizes);
  if (![...starts, ...strides].every((dim) => typeof dim === "number")) return result;
  return moved(c, result, (index) =>
    index.map((i, axis) => Number(starts[axis]) + i * Number(strides[axis])),
  );
}

export function padded(
  c: Context,
  low: readonly Dim[],
  high: readonly Dim[],
  interior: readonly Dim[],
): TensorShape {
  const operand = c.tensor(0);
  c.equalElements(operand, c.scalar(1), "its operand and padding value");
  const sizes = operand.shape.map((size, axis) => {
    c.atLeast(interior[axis], 0, `the interior padding on axis ${axis}`);
    const gaps = multiply(max(subtract(size, 1), 0), interior[axis]);
    return c.size(sum([size, low[axis], high[axis], gaps]), `the padded size of axis ${axis}`);
  });
  return tensor(operand, sizes);
}

function concatenate(c: Context, { dimension }: Read<typeof DIMENSION>): TensorShape {
  const parts = c.tensors();
  const [first] = parts;
  const axis = c.axis(dimension, first.shape.length, "dimension");
  let [others, total]: [readonly Dim[], Dim] = [first.shape.with(axis, 0), 0];
  for (const part of parts) {
    c.equalElements(first, part, "its operands");
    if (part.shape.length !== others.length) c.equalSizes(first.shape, part.shape, "its operands");
    others = others.map((size, i) =>
      i === axis ? 0 : c.equal(size, part.shape[i], `its operands' sizes on axis ${i}`),
    );
    total = add(total, part.shape[axis]);
  }
  const result = tensor(first, others.with(axis, total));
  const sizes = c.followsContents ? smallShape(result) : undefined;
  const contents = sizes && parts.map((_, i) => followed(c, i));
  if (!sizes || !contents?.every((part) => part !== undefined)) return result;
  const rows = axis === 0 ? 1 : sizes[0];
  const row = (i: number): Dim[] =>
    contents.flatMap((part) =>
      part.slice((i * part.length) / rows, ((i + 1) * part.length) / rows),
    );
  return withContents(result, axes(rows).flatMap(row));
}

/** One integer scalar per axis, from operand `first` on. */
function checkStarts(c: Context, first: number, rank: number): void {
  const count = c.operands.length - first;
  c.check(count === rank, `it needs a start index for each of ${rank} axes, but has ${count}`);
  for (let i = first; i < c.operands.length; i++)
    c.equalElements(c.scalar(i, FAMILIES.integer), c.tensor(first), "its start indices");
}

function dynamicSlice(c: Context, { sliceSizes: sizes }: Read<typeof SLICE_SIZES>): TensorShape {
  const operand = c.tensor(0);

  checkStarts(c, 1, sizes.length);
  sizes.forEach((size, axis) =>
    c.atMost(c.size(size, "a slice size"), operand.shape[axis], `the slice size on axis ${axis}`),
  );
  const starts = c.tensors(1).map((start) => start.contents?.[0]);
  const result = tensor(operand, sizes);
  if (!starts.every((start) => typeof start === "number")) return result;
  const clamped = (axis: number): number =>
    Math.max(0, Math.min(starts[axis], Number(operand.shape[axis]) - Number(sizes[axis])));
  return moved(c, result, (index) => index.map((i, axis) => i + clamped(axis)));
}

export const MOVEMENT = [
  constant("stablehlo.constant", "core"),
  // Only in the sized form: an integer tensor whose elements are formulas.
  define({
    name: "refinery.sizes",
    attributes: { value: field.sizes("value") },
    operands: 0,
    infer: (c) => c.declared(),
  }),
  define({
    name: "stablehlo.iota",
    traits: ["core"],
    attributes: IOTA,
    operands: 0,
    syntax: [keyword("dim", "iota_dimension", integer), attributes, oneType],
    infer: (c, { dimension }) => iota(c, c.declaredTensor(), dimension),
  }),
  define({
    name: "stablehlo.broadcast_in_dim",
    traits: ["core"],
    attributes: BROADCAST,
    operands: 1,
    syntax: usualForm(keyword("dims", "broadcast_dimensions", integers)),
    infer: (c, { dimensions }) => broadcastInto(c, c.declaredTensor().shape, dimensions),
  }),
  define({
    name: "stablehlo.broadcast",
    attributes: { sizes: field.ints("broadcast_sizes") },
    operands: 1,
    syntax: usualForm(keyword("sizes", "broadcast_sizes", integers)),
    infer(c, { sizes }) {
      const added = sizes.map((size) => c.size(size, "a new size"));
      return moved(c, tensor(c.tensor(0), [...added, ...c.tensor(0).shape]), (index) =>
        index.slice(added.length),
      );
    },
  }),
  define({
    name: "stablehlo.reshape",
    traits: ["core"],
    operands: 1,
    syntax: usualForm(),
    infer: (c) => reshapeInto(c, c.declaredTensor().shape),
  }),
  define({
    name: "stablehlo.transpose",
    traits: ["core"],
    attributes: { permutation: field.perAxis(field.ints("permutation")) },
    operands: 1,
    syntax: usualForm(keyword("dims", "permutation", integers)),
    infer(c, { permutation }) {
      const operand = c.tensor(0);
      const rank = operand.shape.length;
      c.distinctAxes(permutation, rank, "'dims'");
      return moved(c, tensor(operand, pick(operand.shape, permutation)), (index) =>
        axes(rank).map((axis) => index[permutation.indexOf(axis)]),
      );
    },
  }),
  define({
    name: "stablehlo.reverse",
    traits: ["core"],
    attributes: { dimensions: field.ints("dimensions") },
    operands: 1,
    syntax: [operands, keyword("dims", "dimensions", integers), attributes, oneType],
    infer(c, { dimensions }) {
      const operand = c.tensor(0);
      const reversed = c.distinctAxes(dimensions, operand.shape.length, "'dims'");
      return moved(c, operand, (index) =>
        index.map((i, axis) => (reversed.includes(axis) ? Number(operand.shape[axis]) - 1 - i : i)),
      );
    },
  }),
  define({
    name: "stablehlo.slice",
    traits: ["core"],
    attributes: {
      starts: field.perAxis(field.sizes("start_indices")),
      limits: field.perAxis(field.sizes("limit_indices")),
      strides: field.perAxis(field.sizes("strides")),
    },
    operands: 1,
    syntax: [operands, sliceRanges, attributes, functionType],
    infer: (c, { starts, limits, strides }) => sliceOf(c, starts, limits, strides),
  }),
  define({
    name: "stablehlo.pad",
    traits: ["core"],
    attributes: {
      low: field.perAxis(field.sizes("edge_padding_low")),
      high: field.perAxis(field.sizes("edge_padding_high")),
      interior: field.perAxis(field.sizes("interior_padding")),
    },
    operands: 2,
    syntax: usualForm(
      keyword("low", "edge_padding_low", integers),
      keyword("high", "edge_padding_high", integers),
      keyword("interior", "interior_padding", integers),
    ),
    infer: (c, { low, high, interior }) => padded(c, low, high, interior),
  }),
  define({
    name: "stablehlo.concatenate",
    traits: ["core"],
    attributes: DIMENSION,
    operands: SOME,
    syntax: usualForm(keyword("dim", "dimension", integer)),
    infer: concatenate,
  }),
  define({
    name: "stablehlo.dynamic_slice",
    traits: ["core"],
    attributes: SLICE_SIZES,
    operands: SOME,
    syntax: usualForm(keyword("sizes", "slice_sizes", integers)),
    infer: dynamicSlice,
  }),
  define({
    name: "stablehlo.dynamic_update_slice",
    traits: ["core"],
    operands: { least: 2 },
    syntax: usualForm(),
    infer(c) {
      const [operand, update] = c.tensors(0, 2);
      c.equalElements(operand, update, "its operand and update");
      c.check(
        update.shape.length === operand.shape.length,
        `its update is ${c.show(update)}, but needs the ${operand.shape.length} axes of its operand`,
      );
      checkStarts(c, 2, operand.shape.length);
      update.shape.forEach((size, axis) =>
        c.atMost(size, operand.shape[axis], `the size of the update on axis ${axis}`),
      );
      return withContents(operand, undefined);
    },
  }),
];
