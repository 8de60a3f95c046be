import type { TensorShape } from "../analysis/analysis.ts";
import type { Context } from "../analysis/context.ts";
import { asFields, asInts, asList, asString, type Attributes } from "../core/attributes.ts";
import { multiply, product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { printAttribute } from "../formats/text/attribute-printer.ts";
import { einsumLabels } from "./einsum-labels.ts";
import { axes, type Costing, FAMILIES, omit, type OpDef, pick, tensor } from "./definition.ts";
import { choice, keyword, listOf, struct, text, usualForm } from "./syntax/pieces.ts";
import { dotDimensions } from "./syntax/special.ts";

const precision = keyword(
  "precision",
  "precision_config",
  listOf(choice("stablehlo.precision")),
  "optional",
);

export function checkPrecision(c: Context): string[] {
  const given = (asList(c.op.attributes.precision_config) ?? []).map(
    (item) => asString(item) ?? "",
  );
  const suits =
    given.length <= 2 &&
    given.every((name) => ["DEFAULT", "HIGH", "HIGHEST", "PACKED_NIBBLE"].includes(name));
  c.check(suits, "its precision lists DEFAULT, HIGH or HIGHEST for each of two operands");
  return given;
}

/** The combinations that the spec lists: operand types, accumulator, and number of products. */
const ALGORITHM =
  /^(f8\w+ f8\w+ f32 1|f16 f16 f(16|32) 1|bf16 bf16 (bf16 1|f32 [1369])|tf32 tf32 f32 [13]|f32 f32 f32 1|f64 f64 f64 1)$/;

function checkAlgorithm(c: Context, algorithm: Attributes): void {
  c.check(
    checkPrecision(c).every((name) => name === "DEFAULT"),
    "with an algorithm, the precision must be DEFAULT",
  );
  const [lhs, rhs, products] = [
    "lhs_component_count",
    "rhs_component_count",
    "num_primitive_operations",
  ].map((name) => c.int(name, undefined, algorithm));
  c.check(Math.min(lhs, rhs, products) >= 1, "the counts in its algorithm must be at least 1");
  const types = ["lhs_precision_type", "rhs_precision_type", "accumulation_type"].map((name) =>
    printAttribute(algorithm[name] ?? c.fail(`its algorithm needs '${name}'`)),
  );
  c.check(
    lhs === 1 && rhs === 1 && ALGORITHM.test(`${types.join(" ")} ${products}`),
    "no hardware is known to have this algorithm. Leave it out",
  );
}

interface Contraction {
  readonly batch: readonly Dim[];
  readonly lhsFree: readonly Dim[];
  readonly rhsFree: readonly Dim[];
}

function contract(c: Context, fields: Attributes, groups: readonly number[] = []): Contraction {
  const [lhs, rhs] = (["lhs", "rhs"] as const).map((side, i) => {
    const { shape } = c.tensor(i);
    const [batching, contracting] = ["batching", "contracting"].map((role) =>
      c.ints(`${side}_${role}_dimensions`, [], fields),
    );
    const used = c.distinctAxes(
      [...batching, ...contracting, ...(i === 1 ? groups : [])],
      shape.length,
      `the list of dimensions of ${c.nameOf(i)}`,
    );
    return {
      batch: pick(shape, batching),
      summed: pick(shape, contracting),
      free: omit(shape, used),
    };
  });
  c.equalSizes(lhs.summed, rhs.summed, "the contracting dimensions of its operands");
  checkPrecision(c);
  return {
    batch: c.equalSizes(lhs.batch, rhs.batch, "the batching dimensions of its operands"),
    lhsFree: lhs.free,
    rhsFree: rhs.free,
  };
}

function raggedDot(c: Context): TensorShape {
  const fields = c.fields("ragged_dot_dimension_numbers");
  const [batching, contracting, ragged, groups] = [
    "lhs_batching",
    "lhs_contracting",
    "lhs_ragged",
    "rhs_group",
  ].map((name) => c.ints(`${name}_dimensions`, [], fields));
  const [{ shape: lhs }, { shape: rhs }, { shape: sizes }] = [
    c.tensor(0),
    c.tensor(1),
    c.tensor(2, FAMILIES.integer),
  ];
  c.check(ragged.length === 1, "it needs exactly one ragged dimension");
  const [axis] = c.distinctAxes(ragged, lhs.length, "'lhs_ragged_dimensions'");
  const { batch, lhsFree, rhsFree } = contract(c, fields, groups);
  const free = omit(axes(lhs.length), [...batching, ...contracting]);
  c.check(
    groups.length === Number(free.includes(axis)),
    "it needs one group dimension if the ragged one is free, and none otherwise",
  );
  const count = sizes.at(-1) ?? c.fail("its group sizes cannot be a scalar");
  const order = [...batching, ...(free.includes(axis) ? free : contracting)];
  if (sizes.length > 1)
    c.equalSizes(
      sizes.slice(0, -1),
      pick(lhs, order.slice(0, order.indexOf(axis))),
      "its group sizes and the axes before the ragged one",
    );
  if (groups.length > 0)
    c.equal(rhs[groups[0]], count, "the group dimension and the number of groups");
  return tensor(c.resultElement(), [
    ...(contracting.includes(axis) ? [count] : []),
    ...batch,
    ...lhsFree,
    ...rhsFree,
  ]);
}

function einsum(c: Context): TensorShape {
  const [operands, result] = [c.tensors(), c.declaredTensor()];
  const labels = einsumLabels(
    c.op,
    operands.map(({ shape }) => shape.length),
    result.shape.length,
  );
  if (!labels)
    return c.fail("its config needs one label for each axis of each operand and of the result");
  const sizes = new Map<string, Dim>();
  operands.forEach(({ shape }, i) =>
    labels.inputs[i].forEach((label, axis) => {
      const known = sizes.get(label) ?? 1;
      sizes.set(
        label,
        known === 1
          ? shape[axis]
          : shape[axis] === 1
            ? known
            : c.equal(known, shape[axis], `the sizes labelled ${label}`),
      );
    }),
  );
  return tensor(
    result,
    labels.output.map((label) => sizes.get(label) ?? 1),
  );
}

/** A multiplication and an addition for each term of each sum. */
function productFlops(holder: string): (c: Costing) => Dim {
  return ({ op, operands: [lhs], results: [result] }) =>
    product([
      2,
      ...result,
      ...pick(lhs, asInts(asFields(op.attributes[holder])?.lhs_contracting_dimensions) ?? []),
    ]);
}

function einsumFlops({ op, operands, results }: Costing): Dim {
  const labels =
    einsumLabels(
      op,
      operands.map((shape) => shape.length),
      results[0].length,
    )?.inputs ?? [];
  const sizes = new Map(
    labels.flatMap((own, i) => own.map((label, axis) => [label, operands[i][axis]] as const)),
  );
  return multiply(operands.length, product([...sizes.values()]));
}

export const CONTRACTIONS: readonly OpDef[] = [
  {
    name: "stablehlo.dot_general",
    operands: 2,
    syntax: usualForm(
      dotDimensions,
      precision,
      keyword("algorithm", "algorithm", struct("stablehlo.dot_algorithm"), "optional"),
    ),
    infer(c) {
      const { batch, lhsFree, rhsFree } = contract(c, c.fields("dot_dimension_numbers"));
      const { block_scaling_config: scaling, sparsity_config: sparsity } = c.op.attributes;
      c.check(
        !scaling && !sparsity,
        "block scaling and sparsity are not supported. Export a plain product",
      );
      if (c.op.attributes.algorithm) checkAlgorithm(c, c.fields("algorithm"));
      return tensor(c.resultElement(), [...batch, ...lhsFree, ...rhsFree]);
    },
    flops: productFlops("dot_dimension_numbers"),
  },
  {
    name: "stablehlo.dot",
    operands: 2,
    syntax: usualForm(precision),
    infer(c) {
      const [lhs, rhs] = c.tensors().map(({ shape }) => shape);
      c.check(
        [lhs, rhs].every(({ length }) => length === 1 || length === 2),
        "its operands must be vectors or matrices",
      );
      c.equal(lhs[lhs.length - 1], rhs[0], "the inner sizes of its operands");
      checkPrecision(c);
      return tensor(c.resultElement(), [...lhs.slice(0, -1), ...rhs.slice(1)]);
    },
    flops: ({ operands: [, rhs], results: [result] }) => product([2, rhs[0], ...result]),
  },
  {
    name: "chlo.ragged_dot",
    operands: 3,
    infer: raggedDot,
    flops: productFlops("ragged_dot_dimension_numbers"),
  },
  ...["einsum", "unary_einsum"].map((name, i): OpDef => ({
    name: `stablehlo.${name}`,
    operands: 2 - i,
    syntax: usualForm(keyword("config", "einsum_config", text)),
    infer: einsum,
    flops: einsumFlops,
  })),
];
