import { fromValues, rowMajorStrides } from "@refinery/tensor";
import type { Shape, TensorShape } from "./inference/shapes.ts";
import { followed, smallShape, withContents } from "./inference/contents.ts";
import { type Context, Violation } from "./inference/context.ts";
import { attr } from "../core/attributes.ts";
import { field } from "../core/fields.ts";
import { scalarType, type Type } from "../core/types.ts";
import { add, floordiv, max, min, multiply, product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import type { Piece } from "../syntax/op-syntax.ts";
import { broadcastShapes } from "./broadcasting.ts";
import { ANY, type Count, define, FAMILIES, scalar, SOME, tensor, words } from "./definition.ts";
import { castType } from "./scalar-arithmetic.ts";
import { arrowType, attributes, operands, readOnly } from "./syntax/pieces.ts";
import { assumingForm } from "./syntax/regions.ts";

// The shape and tensor dialects. A `!shape.shape` counts as a vector of indices, a `!shape.size`
// as one index, and a witness as a boolean that the constraints make true.

const INDEX = scalarType("index");
const [SHAPE, SIZE, WITNESS] = ["shape", "size", "witness"].map((name): Type => ({
  kind: "opaque",
  text: `!shape.${name}`,
}));
const HOLDS = scalar("i1", 1);

const extents = (sizes: readonly Dim[]): TensorShape =>
  tensor({ dtype: "index" }, [sizes.length], sizes);
const allExtents = (c: Context): (readonly Dim[])[] => c.operands.map((_, i) => c.vector(i));

/** For a form that leaves out the result's type, and may list the operands'. */
function implied(result: Type): Piece {
  return readOnly((p, op) => {
    if (p.eat(":")) p.typeList();
    op.resultTypes = p.eat("->") ? [p.type()] : [result];
  });
}

function usual<Name extends string>(
  name: Name,
  count: Count,
  ending: Piece,
  infer: (c: Context) => Shape,
) {
  return define({
    name,
    traits: ["sized"],
    operands: count,
    syntax: [operands, attributes, ending],
    infer,
  });
}

/** The entry of a list at an operand's value. */
function entryAt(c: Context, list: readonly Dim[], operand: number): Shape {
  const index = c.solver.simplify(c.contents(operand)[0]);
  if (typeof index !== "number") throw new Violation();
  return scalar("index", list[index] ?? c.fail(`there is no axis ${index} among ${list.length}`));
}

const generic = (piece: Piece): Piece => ({ ...piece, print: () => undefined });
const arrow = generic(arrowType);

function cast<Name extends string>(name: Name) {
  return usual(name, 1, castType, (c) => {
    const [[operand], { type }] = [c.operands, c.op.results[0]];
    if (operand.kind !== "tensor" || !("dtype" in type)) return operand;
    const rank =
      type.kind === "scalar"
        ? 0
        : type.kind === "tensor"
          ? type.shape.length
          : operand.shape.length;
    const isSize = [operand.dtype, type.dtype].includes("index") || rank !== operand.shape.length;
    if (!isSize) return operand;
    return tensor(
      type,
      rank === operand.shape.length ? operand.shape : Array<Dim>(rank).fill(1),
      followed(c, 0),
    );
  });
}

const extractForm = readOnly((p, op) => {
  op.operands.push(p.operand());
  p.bracketed("[", () => op.operands.push(p.operand()));
  attributes.parse(p, op);
  p.expect(":");
  const start = p.start();
  const type = p.type();
  op.resultTypes = [
    "dtype" in type ? scalarType(type.dtype) : p.fail("Elements come from a tensor.", start),
  ];
});

const constShapeForm = readOnly((p, op) => {
  attributes.parse(p, op);
  const sizes = p.integers();
  op.attributes.shape = attr.dense(fromValues("index", [sizes.length], sizes));
  p.expect(":");
  op.resultTypes = [p.type()];
});

function literal(
  name: string,
  read: (p: Parameters<Piece["parse"]>[0]) => ReturnType<typeof attr.int>,
): Piece {
  return readOnly((p, op) => {
    op.attributes[name] = read(p);
  });
}

export const SHAPE_DIALECTS = [
  usual("shape.shape_of", 1, arrow, (c) => extents(c.tensor(0).shape)),
  define({
    name: "shape.const_shape",
    traits: ["sized"],
    attributes: { shape: field.ints("shape") },
    operands: 0,
    syntax: [constShapeForm],
    infer: (_, { shape }) => extents(shape),
  }),
  define({
    name: "shape.const_size",
    traits: ["sized"],
    attributes: { value: field.int("value", "index") },
    operands: 0,
    syntax: [literal("value", (p) => attr.int(p.integer(), "index")), attributes, implied(SIZE)],
    infer: (_, { value }) => scalar("index", value),
  }),
  define({
    name: "shape.const_witness",
    traits: ["sized"],
    attributes: { passing: field.flag("passing") },
    operands: 0,
    syntax: [literal("passing", (p) => p.attribute()), attributes, implied(WITNESS)],
    infer: (c, { passing }) => (passing ? HOLDS : c.fail("it fails at every size")),
  }),
  usual("shape.broadcast", SOME, arrow, (c) => extents(broadcastShapes(c, allExtents(c)))),
  usual("shape.any", SOME, arrow, (c) => extents(c.vector(0))),
  usual("shape.concat", 2, implied(SHAPE), (c) => extents(allExtents(c).flat())),
  usual("shape.from_extents", ANY, implied(SHAPE), (c) =>
    extents(c.operands.map((_, i) => c.contents(i)[0])),
  ),
  usual("shape.from_extent_tensor", 1, implied(SHAPE), (c) => extents(c.vector(0))),
  usual("shape.to_extent_tensor", 1, arrow, (c) => extents(c.vector(0))),
  usual("shape.get_extent", 2, arrow, (c) => entryAt(c, c.vector(0), 1)),
  usual("shape.dim", 2, arrow, (c) => entryAt(c, c.tensor(0).shape, 1)),
  usual("shape.rank", 1, arrow, (c) => scalar("index", c.vector(0).length)),
  usual("shape.num_elements", 1, arrow, (c) => scalar("index", product(c.vector(0)))),
  usual("shape.index_to_size", 1, implied(SIZE), (c) => c.scalar(0)),
  usual("shape.size_to_index", 1, implied(INDEX), (c) => c.scalar(0)),
  ...words("add mul div min max").map((name) =>
    usual(`shape.${name}`, 2, arrow, (c) => {
      for (const i of [0, 1]) c.scalar(i, FAMILIES.integer);
      const apply = { add, mul: multiply, div: floordiv, min, max }[name];
      return scalar("index", apply(c.contents(0)[0], c.contents(1)[0]));
    }),
  ),
  usual("shape.cstr_broadcastable", SOME, implied(WITNESS), (c) => {
    broadcastShapes(c, allExtents(c));
    return HOLDS;
  }),
  usual("shape.cstr_eq", SOME, implied(WITNESS), (c) => {
    allExtents(c).reduce((a, b) => c.equalSizes(a, b, "its operands"));
    return HOLDS;
  }),
  define({
    name: "shape.cstr_require",
    traits: ["sized"],
    attributes: { message: field.optional(field.string("msg")) },
    operands: 1,
    syntax: [
      operands,
      literal("msg", (p) => attr.string(p.string())),
      attributes,
      implied(WITNESS),
    ],
    infer(c, { message = "" }) {
      c.scalar(0, FAMILIES.boolean);
      c.assert(c.contents(0)[0], message);
      return HOLDS;
    },
  }),
  usual("shape.assuming_all", ANY, implied(WITNESS), () => HOLDS),
  define({
    name: "shape.assuming",
    traits: ["sized"],
    operands: 1,
    results: ANY,
    regions: 1,
    syntax: [assumingForm],
    infer: (c) => c.region(0, []),
    chooses: () => 0,
  }),
  define({
    name: "tensor.dim",
    traits: ["sized"],
    operands: 2,
    syntax: [attributes, operands, implied(INDEX)],
    infer: (c) => entryAt(c, c.tensor(0).shape, 1),
  }),
  usual("tensor.from_elements", ANY, generic(arrowType), (c) => {
    const result = c.declaredTensor();
    c.equal(
      product(result.shape),
      c.operands.length,
      "the result's element count and the number of operands",
    );
    c.operands.forEach((_, i) => c.equalElements(c.scalar(i), result, "its operands and result"));
    return smallShape(result)
      ? withContents(
          result,
          c.operands.map((_, i) => c.contents(i)[0]),
        )
      : result;
  }),
  define({
    name: "tensor.extract",
    traits: ["sized"],
    operands: SOME,
    syntax: [extractForm],
    infer(c) {
      const source = c.tensor(0);
      c.check(c.operands.length === source.shape.length + 1, "it needs an index for each axis");
      const [contents, index] = [
        followed(c, 0),
        c.tensors(1).map((operand) => operand.contents?.[0]),
      ];
      if (!contents || !index.every((i) => typeof i === "number")) return tensor(source, []);
      index.forEach((i, axis) =>
        c.atMost(c.size(i, "an index"), add(source.shape[axis], -1), `the index on axis ${axis}`),
      );
      const strides = rowMajorStrides(source.shape.map(Number));
      return scalar(
        source.dtype,
        contents[index.reduce((at, i, axis) => at + i * strides[axis], 0)],
      );
    },
  }),
  cast("tensor.cast"),
  cast("builtin.unrealized_conversion_cast"),
];
