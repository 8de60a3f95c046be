import {
  asFields,
  asInt,
  asInts,
  attr,
  type Attribute,
  type Attributes,
} from "../../core/attributes.ts";
import { subtract } from "../../dims/arithmetic.ts";
import { axes } from "../../ops/definition.ts";
import { type SizedValue, sizedValue } from "../sized/form.ts";
import { type Batching, later, type Rule, withFirst } from "./site.ts";

// Shared indices make the batch a part of the window; indices of their own make it a batching axis.

const GATHER = [
  "offset_dims",
  "collapsed_slice_dims",
  "operand_batching_dims",
  "start_indices_batching_dims",
  "start_index_map",
];
const SCATTER = [
  "update_window_dims",
  "inserted_window_dims",
  "input_batching_dims",
  "scatter_indices_batching_dims",
  "scatter_dims_to_operand_dims",
];

function numbers(
  given: Attribute | undefined,
  names: readonly string[],
  hasOperand: boolean,
  hasIndices: boolean,
): Attributes {
  const own = asFields(given) ?? {};
  const [window, dropped, operandBatch, indexBatch, map] = names.map(
    (name) => asInts(own[name]) ?? [],
  );
  const ofOperand = hasOperand ? later : attr.ints;
  const isPaired = hasOperand && hasIndices;
  const lists = [
    hasIndices ? later(window) : withFirst(window),
    ofOperand(dropped),
    isPaired ? withFirst(operandBatch) : ofOperand(operandBatch),
    isPaired ? withFirst(indexBatch) : (hasIndices ? later : attr.ints)(indexBatch),
    ofOperand(map),
  ];
  return {
    ...Object.fromEntries(names.map((name, i) => [name, lists[i]])),
    index_vector_dim: attr.int((asInt(own.index_vector_dim) ?? 0) + Number(hasIndices)),
  };
}

export const batchGather: Rule = (s) => {
  const { op, size } = s;
  const [hasOperand, hasIndices] = op.operands.map(s.isBatched);
  const fields = numbers(op.attributes.dimension_numbers, GATHER, hasOperand, hasIndices);
  const first = hasOperand ? [hasIndices ? 1 : size] : [];
  return s.emit(
    op.operands.map(s.value),
    {
      dimension_numbers: attr.struct("stablehlo.gather", fields),
      indices_are_sorted: attr.bool(false),
    },
    { slice_sizes: [...first, ...op.sizes.slice_sizes] },
  );
};

export const batchScatter: Rule = (s) => {
  const { operands, results, attributes } = s.op;
  const indices = operands[results.length];
  const fields = numbers(attributes.scatter_dimension_numbers, SCATTER, true, s.isBatched(indices));
  return s.emit(
    operands.map((value, i) => (i === results.length ? s.value(value) : s.batched(value))),
    {
      scatter_dimension_numbers: attr.struct("stablehlo.scatter", fields),
      indices_are_sorted: attr.bool(false),
    },
  );
};

/** A row of start indices for each sample. */
function startTable(s: Batching, starts: readonly SizedValue[]): SizedValue {
  const columns = starts.map((start) => s.b.broadcast(s.batched(start), [s.size, 1]));
  return s.b.concatenate(columns, 1);
}

function sharedStarts(s: Batching, starts: readonly SizedValue[]): SizedValue[] {
  return [s.b.scalar(starts[0]?.type.dtype ?? "i64", 0), ...starts.map(s.value)];
}

function wholeWindow(names: readonly string[], rank: number): Attribute {
  return attr.struct("", { [names[0]]: attr.ints(axes(rank)), [names[4]]: attr.ints(axes(rank)) });
}

export const batchDynamicSlice: Rule = (s) => {
  const { b, op, size } = s;
  const [operand, ...starts] = op.operands;
  const { slice_sizes } = op.sizes;
  if (!starts.some(s.isBatched))
    return s.emit(
      [s.value(operand), ...sharedStarts(s, starts)],
      {},
      { slice_sizes: [size, ...slice_sizes] },
    );
  const fields = numbers(wholeWindow(GATHER, starts.length), GATHER, s.isBatched(operand), true);
  const attributes = { dimension_numbers: attr.struct("stablehlo.gather", fields) };
  const sizes = { slice_sizes: s.isBatched(operand) ? [1, ...slice_sizes] : slice_sizes };
  return [
    b.op(
      "gather",
      [s.value(operand), startTable(s, starts)],
      [size, ...slice_sizes],
      attributes,
      sizes,
    ),
  ];
};

export const batchDynamicUpdate: Rule = (s) => {
  const { b, op } = s;
  const [operand, update, ...starts] = op.operands;
  const [target, source] = [operand, update].map(s.batched);
  if (!starts.some(s.isBatched)) return s.emit([target, source, ...sharedStarts(s, starts)]);
  // A scatter drops what an update would move back inside.
  const table = b.convert(startTable(s, starts), "i64");
  const last = operand.dims.map((dim, axis) => subtract(dim, update.dims[axis]));
  const [low, high] = [last.map(() => 0), last].map((bound) =>
    b.broadcast(b.sizes(bound, [last.length]), table.dims, [1]),
  );
  const args = [0, 1].map(() => sizedValue(operand.type, []));
  const fields = numbers(wholeWindow(SCATTER, starts.length), SCATTER, true, true);
  return b.add(
    "stablehlo.scatter",
    [target, b.op("clamp", [low, table, high]), source],
    [sizedValue(target.type, target.dims)],
    {
      attributes: {
        scatter_dimension_numbers: attr.struct("stablehlo.scatter", fields),
        unique_indices: attr.bool(true),
      },
      regions: [b.region(args, () => [args[1]])],
    },
  );
};
