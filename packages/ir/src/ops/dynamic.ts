import { field } from "../core/fields.ts";
import { define, FAMILIES, scalar, tensor } from "./definition.ts";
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
  }),
  define({
    name: "stablehlo.dynamic_iota",
    traits: ["sized"],
    attributes: IOTA,
    operands: 1,
    syntax: usualForm(keyword("dim", "iota_dimension", integer)),
    infer: (c, { dimension }) => iota(c, tensor(c.resultElement(), c.sizes(0)), dimension),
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
  }),
  define({
    name: "stablehlo.dynamic_reshape",
    traits: ["sized"],
    operands: 2,
    syntax: usualForm(),
    infer: (c) => reshapeInto(c, c.sizes(1)),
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
  }),
];
