import type { SizedValue } from "../../core/sized.ts";
import { subtract } from "../../dims/arithmetic.ts";
import { axes } from "../../ops/definition.ts";
import type { IndexingNumbers } from "../../ops/indexing.ts";
import { type Batching, later, type Rules, withFirst } from "./site.ts";

// Shared indices make the batch a part of the window; indices of their own make it a batching axis.

function batched(own: IndexingNumbers, hasOperand: boolean, hasIndices: boolean): IndexingNumbers {
  const same = (list: readonly number[]) => list;
  const [ofOperand, ofIndices] = [hasOperand, hasIndices].map((has) => (has ? later : same));
  const isPaired = hasOperand && hasIndices;
  return {
    windowDims: (hasIndices ? later : withFirst)(own.windowDims),
    collapsedDims: ofOperand(own.collapsedDims),
    operandBatchingDims: (isPaired ? withFirst : ofOperand)(own.operandBatchingDims),
    indicesBatchingDims: (isPaired ? withFirst : ofIndices)(own.indicesBatchingDims),
    indexMap: ofOperand(own.indexMap),
    indexVectorDim: own.indexVectorDim + Number(hasIndices),
  };
}

/** A row of start indices for each sample. */
function startTable(s: Batching, starts: readonly SizedValue[]): SizedValue {
  const columns = starts.map((start) => s.b.broadcast(s.batched(start), [s.size, 1]));
  return s.b.concatenate(columns, 1);
}

function sharedStarts(s: Batching, starts: readonly SizedValue[]): SizedValue[] {
  return [s.b.scalar(starts[0]?.type.dtype ?? "i64", 0), ...starts.map(s.value)];
}

function wholeWindow(rank: number): IndexingNumbers {
  const none = { collapsedDims: [], operandBatchingDims: [], indicesBatchingDims: [] };
  return { ...none, windowDims: axes(rank), indexMap: axes(rank), indexVectorDim: 0 };
}

export const INDEXING_RULES = {
  "stablehlo.gather"(s, { numbers, sliceSizes }) {
    const [hasOperand, hasIndices] = s.op.operands.map(s.isBatched);
    return s.emit(s.op.operands.map(s.value), {
      numbers: batched(numbers, hasOperand, hasIndices),
      sliceSizes: hasOperand ? [hasIndices ? 1 : s.size, ...sliceSizes] : sliceSizes,
      indicesAreSorted: false,
    });
  },

  "stablehlo.scatter"(s, { numbers }) {
    const {
      operands,
      results: { length: count },
    } = s.op;
    return s.emit(
      operands.map((value, i) => (i === count ? s.value(value) : s.batched(value))),
      { numbers: batched(numbers, true, s.isBatched(operands[count])), indicesAreSorted: false },
    );
  },

  "stablehlo.dynamic_slice"(s, { sliceSizes }) {
    const [operand, ...starts] = s.op.operands;
    if (!starts.some(s.isBatched))
      return s.emit([s.value(operand), ...sharedStarts(s, starts)], {
        sliceSizes: [s.size, ...sliceSizes],
      });
    const numbers = batched(wholeWindow(starts.length), s.isBatched(operand), true);
    const sizes = s.isBatched(operand) ? [1, ...sliceSizes] : sliceSizes;
    return [s.b.gather(s.value(operand), startTable(s, starts), numbers, sizes)];
  },

  "stablehlo.dynamic_update_slice"(s) {
    const { b, op } = s;
    const [operand, update, ...starts] = op.operands;
    const [target, source] = [operand, update].map(s.batched);
    if (!starts.some(s.isBatched)) return s.emit([target, source, ...sharedStarts(s, starts)]);
    // A scatter drops what an update would move back inside.
    const table = b.convert(startTable(s, starts), "i64");
    const last = operand.dims.map((dim, axis) => subtract(dim, update.dims[axis]));
    const inside = b.math(
      "clamp",
      0,
      table,
      b.broadcast(b.sizes(last, [last.length]), table.dims, [1]),
    );
    return [
      b.scatter(
        target,
        inside,
        source,
        batched(wholeWindow(starts.length), true, true),
        undefined,
        true,
      ),
    ];
  },
} satisfies Partial<Rules>;
