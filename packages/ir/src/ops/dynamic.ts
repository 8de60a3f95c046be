import { attr } from "../core/attributes.ts";
import { field } from "../core/fields.ts";
import type { Value } from "../core/module.ts";
import { staticTensor, tensorType } from "../core/types.ts";
import { define, FAMILIES, type Refining, scalar, tensor } from "./definition.ts";
import {
  BROADCAST,
  broadcastInto,
  DIMENSION,
  iota,
  IOTA,
  padded,
  reshapeInto,
  sliceOf,
} from "./movement.ts";
import { integer, integers, keyword, usualForm } from "./syntax/pieces.ts";

// Ops that take their sizes as operands. Refinement turns each into its static twin.

function refineSlice(r: Refining): Value[] | undefined {
  const {
    op: {
      operands: [operand, start],
    },
    b,
    types: [type],
  } = r;
  const [starts, limits, strides] = [r.known(1), r.known(2), r.known(3)];
  if (starts && limits && strides) {
    const bounds = {
      start_indices: attr.ints(starts),
      limit_indices: attr.ints(limits),
      strides: attr.ints(strides),
    };
    return [b.op("slice", [operand], type, bounds)];
  }
  if (!strides?.every((stride) => stride === 1)) return undefined;
  // JAX writes a dynamic_slice of symbolic size this way, and relies on its clamping.
  const { dtype } = staticTensor(start.type);
  const indices = type.shape.map((_, axis) => {
    const bounds = {
      start_indices: attr.ints([axis]),
      limit_indices: attr.ints([axis + 1]),
      strides: attr.ints([1]),
    };
    return b.op(
      "reshape",
      [b.op("slice", [start], tensorType(dtype, [1]), bounds)],
      tensorType(dtype, []),
    );
  });
  return [
    b.op("dynamic_slice", [operand, ...indices], type, { slice_sizes: attr.ints(type.shape) }),
  ];
}

export const DYNAMIC = [
  define({
    name: "stablehlo.get_dimension_size",
    traits: ["sized"],
    attributes: DIMENSION,
    operands: 1,
    syntax: usualForm(keyword("dim", "dimension", integer)),
    infer: (c, { dimension }) =>
      scalar("i32", c.tensor(0).shape[c.axis(dimension, c.tensor(0).shape.length, "dimension")]),
  }),
  define({
    name: "stablehlo.set_dimension_size",
    traits: ["sized"],
    attributes: DIMENSION,
    operands: 2,
    syntax: usualForm(keyword("dim", "dimension", integer)),
    infer(c, { dimension }) {
      const operand = c.tensor(0);
      const axis = c.axis(dimension, operand.shape.length, "dimension");
      c.scalar(1, FAMILIES.integer);
      const size = c.size(c.contents(1)[0], "the new size");
      const { type } = c.op.operands[0];
      c.atMost(
        size,
        (type.kind === "tensor" ? type.bounds?.[axis] : null) ?? operand.shape[axis],
        "the new size",
      );
      return tensor(operand, operand.shape.with(axis, size));
    },
    refine({
      op: {
        operands: [operand],
      },
      b,
      types: [type],
    }) {
      const none = attr.ints(type.shape.map(() => 0));
      const growth = staticTensor(operand.type).shape.map((size, axis) => type.shape[axis] - size);
      const padding = {
        edge_padding_low: none,
        edge_padding_high: attr.ints(growth),
        interior_padding: none,
      };
      return [b.op("pad", [operand, b.splat(type.dtype, [], 0)], type, padding)];
    },
  }),
  define({
    name: "stablehlo.dynamic_iota",
    traits: ["sized"],
    attributes: IOTA,
    operands: 1,
    syntax: usualForm(keyword("dim", "iota_dimension", integer)),
    infer: (c, { dimension }) => iota(c, tensor(c.resultElement(), c.sizes(0)), dimension),
    refine: ({ op, b, types }) => b.add("stablehlo.iota", [], types, op.attributes),
  }),
  define({
    name: "stablehlo.dynamic_broadcast_in_dim",
    traits: ["sized"],
    attributes: {
      ...BROADCAST,
      expanding: field.optional(field.ints("known_expanding_dimensions"), []),
      nonexpanding: field.optional(field.ints("known_nonexpanding_dimensions"), []),
    },
    operands: 2,
    syntax: usualForm(keyword("dims", "broadcast_dimensions", integers)),
    infer(c, { dimensions, expanding, nonexpanding }) {
      const hints = [...expanding, ...nonexpanding];
      c.distinctAxes(hints, c.tensor(0).shape.length, "a hint of known dimensions");
      return broadcastInto(c, c.sizes(1), dimensions);
    },
    refine: ({
      op: {
        operands,
        attributes: { broadcast_dimensions },
      },
      b,
      types: [type],
    }) => [b.op("broadcast_in_dim", [operands[0]], type, { broadcast_dimensions })],
  }),
  define({
    name: "stablehlo.dynamic_reshape",
    traits: ["sized"],
    operands: 2,
    syntax: usualForm(),
    infer: (c) => reshapeInto(c, c.sizes(1)),
    refine: ({ op, b, types: [type] }) => [b.op("reshape", [op.operands[0]], type)],
  }),
  define({
    name: "stablehlo.real_dynamic_slice",
    traits: ["sized"],
    operands: 4,
    syntax: usualForm(),
    infer(c) {
      const [starts, limits, strides] = [1, 2, 3].map((i) => c.vector(i, c.tensor(0).shape.length));
      return sliceOf(c, starts, limits, strides);
    },
    refine: refineSlice,
  }),
  define({
    name: "stablehlo.dynamic_pad",
    traits: ["sized"],
    operands: 5,
    syntax: usualForm(),
    infer(c) {
      const [low, high, interior] = [2, 3, 4].map((i) => c.vector(i, c.tensor(0).shape.length));
      return padded(c, low, high, interior);
    },
    refine(r) {
      const [low, high, interior] = [r.known(2), r.known(3), r.known(4)];
      if (!low || !high || !interior) return undefined;
      const padding = {
        edge_padding_low: attr.ints(low),
        edge_padding_high: attr.ints(high),
        interior_padding: attr.ints(interior),
      };
      return r.b.add("stablehlo.pad", r.op.operands.slice(0, 2), r.types, padding);
    },
  }),
];
