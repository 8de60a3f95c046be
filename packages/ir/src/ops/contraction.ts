import type { TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { field, type Read } from "../core/fields.ts";
import { multiply, product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { printAttribute } from "../syntax/attribute-printer.ts";
import { axes, type Costing, define, FAMILIES, omit, pick, tensor, words } from "./definition.ts";
import { einsumLabels } from "./einsum-labels.ts";
import { choice, keyword, listOf, struct, text, usualForm } from "./syntax/pieces.ts";
import { dotDimensions } from "./syntax/special.ts";

const precision = keyword(
  "precision",
  "precision_config",
  listOf(choice("stablehlo.precision")),
  "optional",
);

const PRECISION_PROBLEM = "its precision lists DEFAULT, HIGH or HIGHEST for each of two operands";
export const PRECISION = field.optional(
  field.list({
    ...field.choice("precision_config", "precision", words("DEFAULT HIGH HIGHEST PACKED_NIBBLE")),
    problem: PRECISION_PROBLEM,
  }),
  [],
);

export function checkPrecision(c: Context, given: readonly string[]): void {
  c.check(given.length <= 2, PRECISION_PROBLEM);
}

const list = (name: string) => field.optional(field.ints(`${name}_dimensions`), []);
const NUMBERS = {
  lhsBatching: list("lhs_batching"),
  rhsBatching: list("rhs_batching"),
  lhsContracting: list("lhs_contracting"),
  rhsContracting: list("rhs_contracting"),
};
const RAGGED = { ...NUMBERS, lhsRagged: list("lhs_ragged"), rhsGroup: list("rhs_group") };
const ALGORITHM_FIELDS = {
  lhsType: field.raw("lhs_precision_type"),
  rhsType: field.raw("rhs_precision_type"),
  accumulationType: field.raw("accumulation_type"),
  lhsCount: field.int("lhs_component_count"),
  rhsCount: field.int("rhs_component_count"),
  products: field.int("num_primitive_operations"),
  isImprecise: field.lenient(field.bool("allow_imprecise_accumulation"), false),
};

export type DotNumbers = Read<typeof NUMBERS>;

/** The combinations that the spec lists: operand types, accumulator, and number of products. */
const ALGORITHM =
  /^(f8\w+ f8\w+ f32 1|f16 f16 f(16|32) 1|bf16 bf16 (bf16 1|f32 [1369])|tf32 tf32 f32 [13]|f32 f32 f32 1|f64 f64 f64 1)$/;

function checkAlgorithm(c: Context, algorithm: Read<typeof ALGORITHM_FIELDS>): void {
  const { lhsType, rhsType, accumulationType, lhsCount: lhs, rhsCount: rhs, products } = algorithm;
  c.check(Math.min(lhs, rhs, products) >= 1, "the counts in its algorithm must be at least 1");
  const types = [lhsType, rhsType, accumulationType].map((type) => printAttribute(type));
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

function contract(c: Context, numbers: DotNumbers, groups: readonly number[] = []): Contraction {
  const [lhs, rhs] = (["lhs", "rhs"] as const).map((side, i) => {
    const { shape } = c.tensor(i);
    const [batching, contracting] = [numbers[`${side}Batching`], numbers[`${side}Contracting`]];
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
  return {
    batch: c.equalSizes(lhs.batch, rhs.batch, "the batching dimensions of its operands"),
    lhsFree: lhs.free,
    rhsFree: rhs.free,
  };
}

function raggedDot(c: Context, numbers: Read<typeof RAGGED>): TensorShape {
  const {
    lhsBatching: batching,
    lhsContracting: contracting,
    lhsRagged: ragged,
    rhsGroup: groups,
  } = numbers;
  const [{ shape: lhs }, { shape: rhs }, { shape: sizes }] = [
    c.tensor(0),
    c.tensor(1),
    c.tensor(2, FAMILIES.integer),
  ];
  c.check(ragged.length === 1, "it needs exactly one ragged dimension");
  const [axis] = c.distinctAxes(ragged, lhs.length, "'lhs_ragged_dimensions'");
  const { batch, lhsFree, rhsFree } = contract(c, numbers, groups);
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

function einsum(c: Context, { config }: { config: string }): TensorShape {
  const [operands, result] = [c.tensors(), c.declaredTensor()];
  const labels = einsumLabels(
    config,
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
function productFlops(
  { operands: [lhs], results: [result] }: Costing,
  { numbers }: { numbers: DotNumbers },
): Dim {
  return product([2, ...result, ...pick(lhs, numbers.lhsContracting)]);
}

function einsumFlops({ operands, results }: Costing, { config }: { config: string }): Dim {
  const labels =
    einsumLabels(
      config,
      operands.map((shape) => shape.length),
      results[0].length,
    )?.inputs ?? [];
  const sizes = new Map(
    labels.flatMap((own, i) => own.map((label, axis) => [label, operands[i][axis]] as const)),
  );
  return multiply(operands.length, product([...sizes.values()]));
}

export const CONTRACTIONS = [
  define({
    name: "stablehlo.dot_general",
    traits: ["core"],
    attributes: {
      numbers: field.struct("dot_dimension_numbers", "dot", NUMBERS),
      precision: PRECISION,
      algorithm: field.optional(field.struct("algorithm", "dot_algorithm", ALGORITHM_FIELDS)),
    },
    operands: 2,
    syntax: usualForm(
      dotDimensions,
      precision,
      keyword("algorithm", "algorithm", struct("stablehlo.dot_algorithm"), "optional"),
    ),
    infer(c, { numbers, precision, algorithm }) {
      const { batch, lhsFree, rhsFree } = contract(c, numbers);
      checkPrecision(c, precision);
      const { block_scaling_config: scaling, sparsity_config: sparsity } = c.op.attributes;
      c.check(
        !scaling && !sparsity,
        "block scaling and sparsity are not supported. Export a plain product",
      );
      const isDefault = precision.every((name) => name === "DEFAULT");
      c.check(!algorithm || isDefault, "with an algorithm, the precision must be DEFAULT");
      if (algorithm) checkAlgorithm(c, algorithm);
      return tensor(c.resultElement(), [...batch, ...lhsFree, ...rhsFree]);
    },
    flops: productFlops,
  }),
  define({
    name: "stablehlo.dot",
    attributes: { precision: PRECISION },
    operands: 2,
    syntax: usualForm(precision),
    infer(c, { precision }) {
      const [lhs, rhs] = c.tensors().map(({ shape }) => shape);
      c.check(
        [lhs, rhs].every(({ length }) => length === 1 || length === 2),
        "its operands must be vectors or matrices",
      );
      c.equal(lhs[lhs.length - 1], rhs[0], "the inner sizes of its operands");
      checkPrecision(c, precision);
      return tensor(c.resultElement(), [...lhs.slice(0, -1), ...rhs.slice(1)]);
    },
    flops: ({ operands: [, rhs], results: [result] }) => product([2, rhs[0], ...result]),
  }),
  define({
    name: "chlo.ragged_dot",
    traits: ["core"],
    attributes: { numbers: field.struct("ragged_dot_dimension_numbers", "ragged_dot", RAGGED) },
    operands: 3,
    infer: (c, { numbers }) => raggedDot(c, numbers),
    flops: productFlops,
  }),
  ...words("einsum unary_einsum").map((name, i) =>
    define({
      name: `stablehlo.${name}`,
      attributes: { config: field.string("einsum_config") },
      operands: 2 - i,
      syntax: usualForm(keyword("config", "einsum_config", text)),
      infer: einsum,
      flops: einsumFlops,
    }),
  ),
];
