import { elementCount, rowMajorStrides } from "@refinery/tensor";
import type { Shape, TensorShape } from "../analysis/analysis.ts";
import {
  constantContents,
  fits,
  followed,
  moved,
  smallShape,
  withContents,
} from "../analysis/contents.ts";
import type { Context } from "../analysis/context.ts";
import { hasFree } from "../analysis/solver.ts";
import { add, ceildiv, max, multiply, product, same, subtract, sum } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { isBroadcastOf } from "./broadcasting.ts";
import { axes, FAMILIES, type OpDef, pick, SOME, tensor } from "./definition.ts";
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

export function constant(name: string): OpDef {
  return {
    name,
    operands: 0,
    syntax: [constantForm],
    infer(c): Shape {
      const value = c.op.attributes.value ?? c.fail("needs a 'value'");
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
    refine({ op, b, types: [type] }) {
      const { value } = op.attributes;
      if (value?.kind === "float") return [b.splat(type.dtype, [], value.value)];
      if (value?.kind === "int" || value?.kind === "bool")
        return [b.splat(type.dtype, [], BigInt(value.value))];
      return [
        b.op("constant", [], type, { value: value?.kind === "dense" ? { ...value, type } : value }),
      ];
    },
  };
}

export function iota(c: Context, result: TensorShape): TensorShape {
  c.asTensor(result, "its result", FAMILIES.numeric);
  const axis = c.axis("iota_dimension", result.shape.length);
  const sizes = c.followsContents ? smallShape(result) : undefined;
  if (!sizes || !fits(sizes[axis], result.dtype)) return result;
  const stride = rowMajorStrides(sizes)[axis];
  return withContents(
    result,
    axes(elementCount(sizes)).map((flat) => Math.floor(flat / stride) % sizes[axis]),
  );
}

/** Each axis of the operand has size 1, or that of the axis that it maps to. */
export function broadcastInto(c: Context, sizes: readonly Dim[]): TensorShape {
  const operand = c.tensor(0);
  const dimensions = c.distinctAxes(
    c.perAxis("broadcast_dimensions", operand.shape.length),
    sizes.length,
    "'dims'",
  );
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

function concatenate(c: Context): TensorShape {
  const parts = c.tensors();
  const [first] = parts;
  const axis = c.axis("dimension", first.shape.length);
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

function dynamicSlice(c: Context): TensorShape {
  const operand = c.tensor(0);
  const sizes = c.perAxis("slice_sizes", operand.shape.length);
  checkStarts(c, 1, sizes.length);
  sizes.forEach((size, axis) =>
    c.atMost(c.size(size, "a slice size"), operand.shape[axis], `the slice size on axis ${axis}`),
  );
  const starts = c.tensors(1).map((start) => start.contents?.[0]);
  const result = tensor(operand, sizes);
  if (!starts.every((start) => typeof start === "number")) return result;
  const clamped = (axis: number): number =>
    Math.max(0, Math.min(starts[axis], Number(operand.shape[axis]) - sizes[axis]));
  return moved(c, result, (index) => index.map((i, axis) => i + clamped(axis)));
}

export const MOVEMENT: readonly OpDef[] = [
  constant("stablehlo.constant"),
  {
    name: "stablehlo.iota",
    operands: 0,
    syntax: [keyword("dim", "iota_dimension", integer), attributes, oneType],
    infer: (c) => iota(c, c.declaredTensor()),
  },
  {
    name: "stablehlo.broadcast_in_dim",
    operands: 1,
    syntax: usualForm(keyword("dims", "broadcast_dimensions", integers)),
    infer: (c) => broadcastInto(c, c.declaredTensor().shape),
  },
  {
    name: "stablehlo.broadcast",
    operands: 1,
    syntax: usualForm(keyword("sizes", "broadcast_sizes", integers)),
    infer(c) {
      const added = c.ints("broadcast_sizes").map((size) => c.size(size, "a new size"));
      return moved(c, tensor(c.tensor(0), [...added, ...c.tensor(0).shape]), (index) =>
        index.slice(added.length),
      );
    },
  },
  {
    name: "stablehlo.reshape",
    operands: 1,
    syntax: usualForm(),
    infer: (c) => reshapeInto(c, c.declaredTensor().shape),
  },
  {
    name: "stablehlo.transpose",
    operands: 1,
    syntax: usualForm(keyword("dims", "permutation", integers)),
    infer(c) {
      const operand = c.tensor(0);
      const rank = operand.shape.length;
      const permutation = c.distinctAxes(c.perAxis("permutation", rank), rank, "'dims'");
      return moved(c, tensor(operand, pick(operand.shape, permutation)), (index) =>
        axes(rank).map((axis) => index[permutation.indexOf(axis)]),
      );
    },
  },
  {
    name: "stablehlo.reverse",
    operands: 1,
    syntax: [operands, keyword("dims", "dimensions", integers), attributes, oneType],
    infer(c) {
      const operand = c.tensor(0);
      const reversed = c.distinctAxes(c.ints("dimensions"), operand.shape.length, "'dims'");
      return moved(c, operand, (index) =>
        index.map((i, axis) => (reversed.includes(axis) ? Number(operand.shape[axis]) - 1 - i : i)),
      );
    },
  },
  {
    name: "stablehlo.slice",
    operands: 1,
    syntax: [operands, sliceRanges, attributes, functionType],
    infer(c) {
      const [starts, limits, strides] = ["start_indices", "limit_indices", "strides"].map((name) =>
        c.perAxis(name, c.tensor(0).shape.length),
      );
      return sliceOf(c, starts, limits, strides);
    },
  },
  {
    name: "stablehlo.pad",
    operands: 2,
    syntax: usualForm(
      keyword("low", "edge_padding_low", integers),
      keyword("high", "edge_padding_high", integers),
      keyword("interior", "interior_padding", integers),
    ),
    infer(c) {
      const [low, high, interior] = [
        "edge_padding_low",
        "edge_padding_high",
        "interior_padding",
      ].map((name) => c.perAxis(name, c.tensor(0).shape.length));
      return padded(c, low, high, interior);
    },
  },
  {
    name: "stablehlo.concatenate",
    operands: SOME,
    syntax: usualForm(keyword("dim", "dimension", integer)),
    infer: concatenate,
  },
  {
    name: "stablehlo.dynamic_slice",
    operands: SOME,
    syntax: usualForm(keyword("sizes", "slice_sizes", integers)),
    infer: dynamicSlice,
  },
  {
    name: "stablehlo.dynamic_update_slice",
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
  },
];
