import type { TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { field, type Read } from "../core/fields.ts";
import { product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { axes, define, FAMILIES, omit, SOME, tensor, words } from "./definition.ts";
import { SLICE_SIZES } from "./movement.ts";
import { accumulators, sharedShape } from "./reduction.ts";

/** Gather and scatter have the same dimension numbers under different names. */
function dimensionNumbers(names: readonly string[]) {
  const list = (i: number) => field.optional(field.ints(names[i]), []);
  return {
    /** The axes of gather's result, or of scatter's updates, that run within a window. */
    windowDims: list(0),
    collapsedDims: list(1),
    operandBatchingDims: list(2),
    indicesBatchingDims: list(3),
    indexMap: list(4),
    indexVectorDim: field.lenient(field.int("index_vector_dim"), 0),
  };
}

export type IndexingNumbers = Read<ReturnType<typeof dimensionNumbers>>;

const GATHER_NAMES = words(
  "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map",
);
const SCATTER_NAMES = words(
  "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims scatter_dims_to_operand_dims",
);
const indicesAreSorted = field.flag("indices_are_sorted");
const GATHER = {
  numbers: field.struct("dimension_numbers", "gather", dimensionNumbers(GATHER_NAMES)),
  indicesAreSorted,
};
const SCATTER = {
  numbers: field.struct("scatter_dimension_numbers", "scatter", dimensionNumbers(SCATTER_NAMES)),
  indicesAreSorted,
  uniqueIndices: field.flag("unique_indices"),
};

interface Indexing {
  /** The axes of the gathered tensor, or of the updates, that run along a window. */
  readonly windowAxes: readonly number[];
  /** The operand's axes that a window does not span. */
  readonly dropped: readonly number[];
  /** The sizes that count the windows. */
  readonly batch: readonly Dim[];
}

function indexing(
  c: Context,
  numbers: IndexingNumbers,
  names: readonly string[],
  shape: readonly Dim[],
  indices: readonly Dim[],
): Indexing {
  const { windowDims: windowAxes, collapsedDims: collapsed, indexMap } = numbers;
  const { operandBatchingDims: batching, indicesBatchingDims: indexBatching } = numbers;
  const [rank, vectorAxis] = [shape.length, numbers.indexVectorDim];
  c.check(
    vectorAxis >= 0 && vectorAxis <= indices.length,
    `'index_vector_dim' must be from 0 to ${indices.length}`,
  );
  const dropped = [...collapsed, ...batching];
  c.check(
    windowAxes.length + dropped.length === rank,
    `${names.slice(0, 3).join(", ")} must together have one entry for each of the operand's ${rank} axes`,
  );
  [windowAxes, collapsed, batching].forEach((list, i) =>
    c.check(
      list.every((axis, k) => k === 0 || list[k - 1] <= axis),
      `'${names[i]}' must be in rising order`,
    ),
  );
  const batch = omit(indices, [vectorAxis]);
  c.distinctAxes(windowAxes, batch.length + windowAxes.length, `'${names[0]}'`);
  c.distinctAxes(dropped, rank, `'${names[1]}' with '${names[2]}'`);
  c.distinctAxes([...indexMap, ...batching], rank, `'${names[4]}' with '${names[2]}'`);
  c.distinctAxes(indexBatching, indices.length, `'${names[3]}'`);
  c.check(!indexBatching.includes(vectorAxis), `'${names[3]}' cannot hold 'index_vector_dim'`);
  c.check(
    batching.length === indexBatching.length,
    `'${names[2]}' and '${names[3]}' must have the same length`,
  );
  batching.forEach((axis, i) =>
    c.equal(
      shape[axis],
      indices[indexBatching[i]],
      "the batching sizes of the operand and the indices",
    ),
  );
  c.equal(indices[vectorAxis] ?? 1, indexMap.length, `the length of an index and of '${names[4]}'`);
  return { windowAxes, dropped, batch };
}

function gather(c: Context, numbers: IndexingNumbers, sliceSizes: readonly Dim[]): TensorShape {
  const operand = c.tensor(0);
  const { windowAxes, dropped, batch } = indexing(
    c,
    numbers,
    GATHER_NAMES,
    operand.shape,
    c.tensor(1, FAMILIES.integer).shape,
  );
  sliceSizes.forEach((size, axis) => {
    const role = `the slice size on axis ${axis}`;
    c.atMost(c.size(size, role), operand.shape[axis], role);
    if (dropped.includes(axis)) c.atMost(size, 1, role);
  });
  const [window, counts] = [omit(sliceSizes, dropped), [...batch]];
  return tensor(
    operand,
    axes(window.length + counts.length).map(
      (axis) => (windowAxes.includes(axis) ? window : counts).splice(0, 1)[0],
    ),
  );
}

function scatter(c: Context, { numbers }: Read<typeof SCATTER>): TensorShape[] {
  const count = (c.operands.length - 1) / 2;
  c.check(Number.isInteger(count), "it needs an update for each input");
  const [inputs, updates] = [c.tensors(0, count), c.tensors(count + 1)];
  const [shape, updated] = [sharedShape(c, inputs), sharedShape(c, updates)];
  inputs.forEach((input, i) => c.equalElements(input, updates[i], "an input and its update"));
  const { windowAxes, dropped, batch } = indexing(
    c,
    numbers,
    SCATTER_NAMES,
    shape,
    c.tensor(count, FAMILIES.integer).shape,
  );
  const rank = batch.length + windowAxes.length;
  c.check(updated.length === rank, `its updates need ${rank} axes, but have ${updated.length}`);
  c.equalSizes(
    omit(updated, windowAxes),
    batch,
    "its updates, outside the window, and its indices",
  );
  omit(shape, dropped).forEach((size, i) =>
    c.atMost(updated[windowAxes[i]], size, `the size of the updates on axis ${windowAxes[i]}`),
  );
  return accumulators(c, inputs).map((element) => tensor(element, shape));
}

export const INDEXING = [
  define({
    name: "stablehlo.gather",
    traits: ["core"],
    attributes: { ...GATHER, ...SLICE_SIZES },
    operands: 2,
    infer: (c, { numbers, sliceSizes }) => gather(c, numbers, sliceSizes),
  }),
  define({
    name: "stablehlo.dynamic_gather",
    traits: ["sized"],
    attributes: GATHER,
    operands: 3,
    infer: (c, { numbers }) => gather(c, numbers, c.vector(2, c.tensor(0).shape.length)),
  }),
  define({
    name: "stablehlo.scatter",
    traits: ["core"],
    attributes: SCATTER,
    operands: { least: 3 },
    results: SOME,
    regions: 1,
    infer: scatter,
    repeats: ({ operands }) => product(operands[operands.length - 1]),
  }),
  define({
    name: "stablehlo.torch_index_select",
    attributes: { dim: field.int("dim"), batchDims: field.int("batch_dims") },
    operands: 2,
    infer(c, { dim, batchDims }) {
      const [operand, { shape: index }] = [c.tensor(0), c.tensor(1, FAMILIES.integer)];
      const fromEnd = (axis: number, rank: number): number => (axis < 0 ? axis + rank : axis);
      const [axis, batch] = [fromEnd(dim, operand.shape.length), fromEnd(batchDims, index.length)];
      c.distinctAxes([axis], operand.shape.length, "'dim'");
      c.check(
        batch >= 0 && batch <= Math.min(axis, index.length),
        "'batch_dims' cannot pass 'dim' or the rank of the index",
      );
      return tensor(operand, operand.shape.toSpliced(axis, 1, ...index.slice(batch)));
    },
  }),
];
