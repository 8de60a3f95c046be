import { sameDims } from "../../core/sized.ts";
import { add, same, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { applyWithin } from "../../dims/ranges.ts";
import { axes as upTo, omit } from "../../ops/definition.ts";
import type { IndexingNumbers } from "../../ops/indexing.ts";
import { broadcastDims, convert, numpy } from "../arithmetic.ts";
import { call, type Code, keyword, type Piece, py, tuple } from "../code.ts";
import { bare, dimCode, dimTuple, refuse, sizeTerm, strong, typed } from "../numbers.ts";
import { parametersFor, type Rules, type Site } from "../site.ts";
import type { Range, Term, Terms } from "../term.ts";
import {
  aligned,
  arange,
  broadcast,
  coreOf,
  isWhole,
  rangeCode,
  reshape,
  single,
  slice,
  sliceAt,
  subscript,
  transpose,
  whole,
} from "../views.ts";

// A subscript counts negative indices from the end. StableHLO does not: it clamps the start of a
// read, and drops a write. So `x[i]` is written only where the module wraps `i`, or `i` is in range.

/** An array of indices, or what the sizes settle. */
type Entry = Term | Range;

const isTerm = (entry: Entry): entry is Term => "id" in entry;
const isIndex = ({ dtype }: Term) => dtype === "i32" || dtype === "i64";

/** The index as a subscript takes it, or undefined if a subscript would read it otherwise. */
function subscriptIndex(w: Terms, given: Term, dim: Dim): Term | undefined {
  const { core, axes } = coreOf(given);
  const index =
    core.kind === "convert" && isIndex(core) && isIndex(core.args[0]) ? core.args[0] : core;
  const isWrapped = index.kind === "wrap" && same(index.amount!, dim);
  const found = isWrapped ? index.args[2] : core.below === undefined ? undefined : index;
  return found && isIndex(found)
    ? broadcast(w, found, given.dims, axes.slice(axes.length - found.dims.length))
    : undefined;
}

function readIndex(w: Terms, index: Term, dim: Dim): Term {
  const limits = [0, subtract(dim, 1)].map((limit) => sizeTerm(w, index.dtype, limit));
  return subscriptIndex(w, index, dim) ?? numpy(w, "jnp.clip", [index, ...limits]);
}

function clamped(w: Terms, start: Dim, dim: Dim, count: Dim): Dim {
  return applyWithin("max", applyWithin("min", start, subtract(dim, count), w.ranges), 0, w.ranges);
}

/** A subscript whose arrays of indices all have the shape `batch`, and where NumPy puts its axes. */
function layOut(w: Terms, x: Term, entries: readonly Entry[], batch: readonly Dim[]) {
  const arrays = entries.filter(isTerm).map((index) => {
    const { core, axes } = coreOf(index);
    return aligned(w, core, axes, batch.length);
  });
  const covered = broadcastDims(arrays);
  if (arrays.length > 0 && !sameDims(covered, batch)) arrays[0] = entries.find(isTerm)!;
  let next = 0;
  const pieces = entries.map((entry, axis): Piece =>
    isTerm(entry) ? arrays[next++] : rangeCode(w, entry, x.dims[axis]),
  );
  const picked = upTo(entries.length).filter(
    (axis) => isTerm(entries[axis]) || entries[axis].isDropped,
  );
  const windows = omit(upTo(entries.length), picked);
  // Indices that stand side by side keep their place; others go first.
  const at = picked.at(-1)! - picked[0] === picked.length - 1 ? picked[0] : 0;
  const dims = windows.map((axis) => (entries[axis] as Range).count).toSpliced(at, 0, ...batch);
  /** An operand's axis, or for batch axis k the number -1 - k. */
  const labels = windows.toSpliced(at, 0, ...batch.map((_, k) => -1 - k));
  return { pieces, arrays, dims, labels };
}

function take(w: Terms, x: Term, entries: readonly Entry[], batch: readonly Dim[]) {
  const { pieces, arrays, dims, labels } = layOut(w, x, entries, batch);
  const axes = upTo(entries.length).filter((axis) => isTerm(entries[axis]));
  const isPlain = entries.every((entry, axis) => isTerm(entry) || isWhole(entry, x.dims[axis]));
  const term =
    arrays.length === 0
      ? slice(w, x, entries as Range[])
      : ((isPlain && String(axes) === "0" ? arrays[0].rowOf?.(x) : undefined) ??
        w.make(
          isPlain ? "take" : "",
          [x, ...arrays],
          subscript(x, pieces),
          { dtype: x.dtype, dims },
          { axes, below: x.below },
        ));
  return { term, labels };
}

function update(
  w: Terms,
  x: Term,
  pieces: readonly Piece[],
  method: string,
  values: Term,
  ...more: (Code | undefined)[]
): Term {
  const { core, axes } = coreOf(values);
  const least = aligned(w, core, axes, values.dims.length);
  const code = py`${subscript(py`${x}.at`, pieces)}.${method}(${[least, ...more]})`;
  const indices = pieces.filter((piece) => typeof piece === "object" && "id" in piece);
  return w.make(method, [x, least, ...indices], code, x);
}

/** A gather or scatter as a subscript, if `entryFor` can spell each of its indices. */
function asSubscript(
  w: Terms,
  [x, indices]: readonly Term[],
  numbers: IndexingNumbers,
  sizes: readonly Dim[],
  entryFor: (index: Term, axis: number) => Entry | undefined,
) {
  const {
    indexVectorDim,
    indexMap,
    collapsedDims,
    operandBatchingDims,
    indicesBatchingDims,
    windowDims,
  } = numbers;
  const batch = omit(indices.dims, [indexVectorDim]);
  const entries = x.dims.map((dim, axis): Entry | undefined => {
    const paired = indicesBatchingDims[operandBatchingDims.indexOf(axis)];
    if (paired !== undefined)
      return broadcast(w, arange(w, "i32", dim), batch, [
        paired - (paired > indexVectorDim ? 1 : 0),
      ]);
    const k = indexMap.indexOf(axis);
    const entry =
      k < 0
        ? whole(sizes[axis])
        : entryFor(
            indexVectorDim < indices.dims.length ? sliceAt(w, indices, indexVectorDim, k) : indices,
            axis,
          );
    return entry && !isTerm(entry) && collapsedDims.includes(axis) ? single(entry.start) : entry;
  });
  const isSpelled =
    entries.every((entry) => entry !== undefined) && (batch.length === 0 || entries.some(isTerm));
  if (!isSpelled || !isIndex(indices) || sizes.includes(0) || x.dims.includes(0)) return undefined;
  const windows = omit(upTo(x.dims.length), [...collapsedDims, ...operandBatchingDims]);
  const batches = omit(upTo(batch.length + windows.length), windowDims);
  /** The axis of the result or the updates that a label of `layOut` stands for. */
  const axisOf = (label: number) =>
    label < 0 ? batches[-1 - label] : windowDims[windows.indexOf(label)];
  return { entries, batch, axisOf };
}

function numbersCode(kind: "Gather" | "Scatter", numbers: IndexingNumbers): Code {
  const {
    windowDims,
    collapsedDims,
    indexMap,
    operandBatchingDims,
    indicesBatchingDims,
    indexVectorDim,
  } = numbers;
  const paired = indicesBatchingDims.map((axis) => (axis > indexVectorDim ? axis - 1 : axis));
  const lists = [
    windowDims,
    collapsedDims,
    indexMap,
    ...(paired.length > 0 ? [operandBatchingDims, paired] : []),
  ];
  return call(`lax.${kind}DimensionNumbers`, lists.map(tuple));
}

/** JAX wants the index vector last. Narrow indices are widened, since it clips them in their own type. */
function vectorLast(w: Terms, given: Term, { indexVectorDim }: IndexingNumbers): Term {
  const isUnsigned = given.dtype === "ui64";
  const limited = isUnsigned
    ? numpy(w, "jnp.minimum", [given, sizeTerm(w, "ui64", 2 ** 62)])
    : given;
  const indices = isIndex(given)
    ? given
    : convert(w, limited, isUnsigned || given.dtype === "ui32" ? "i64" : "i32");
  const all = upTo(indices.dims.length);
  if (indexVectorDim === all.length) return broadcast(w, indices, [...indices.dims, 1], all);
  return transpose(w, indices, [...omit(all, [indexVectorDim]), indexVectorDim]);
}

const METHODS: Readonly<Record<string, readonly [method: string, primitive: string]>> = {
  set: ["set", "lax.scatter"],
  "+": ["add", "lax.scatter_add"],
  "-": ["subtract", "lax.scatter_sub"],
  "*": ["multiply", "lax.scatter_mul"],
  "jnp.maximum": ["max", "lax.scatter_max"],
  "jnp.minimum": ["min", "lax.scatter_min"],
};

/** How a scatter's body combines each old value with its update, and the updates. */
function combinations({ w, op, operands, run }: Site): { how: string; updates: Term }[] {
  const args = parametersFor(w, op.regions[0]);
  const count = args.length / 2;
  return run(op.regions[0], args)
    .map(bare)
    .map((made, i) => {
      const [old, given, updates] = [args[i], args[count + i], operands[count + 1 + i]];
      const [first, second] = made.args;
      const other =
        made === given || made.isCheap
          ? made
          : first === old
            ? second
            : second === old && made.kind !== "-"
              ? first
              : undefined;
      const kind = other === made ? "set" : made.kind;
      const how =
        old.dtype === "i1" ? ({ "|": "jnp.maximum", "&": "jnp.minimum" }[kind] ?? kind) : kind;
      if (!other || !(how in METHODS) || !(other === given || other.isCheap))
        refuse(
          "combines values in a way that JAX's scatters do not: they set, add, subtract, multiply, or take a minimum or maximum",
        );
      return {
        how,
        updates: other === given ? updates : strong(w, broadcast(w, other, updates.dims, [])),
      };
    });
}

/** The starts of a dynamic slice. One that the sizes settle, or that cannot move, is a range. */
function startsOf(w: Terms, x: Term, starts: readonly Term[], sizes: readonly Dim[]): Entry[] {
  return starts.map((start, axis) => {
    const [dim, count] = [x.dims[axis], sizes[axis]];
    if (same(dim, count)) return whole(dim);
    return start.size === undefined
      ? start
      : { start: clamped(w, start.size, dim, count), count, stride: 1 };
  });
}

/** `lax.dynamic_slice` or `lax.dynamic_update_slice`, which take their starts in one type. */
function dynamicCall(
  w: Terms,
  x: Term,
  entries: readonly Entry[],
  values: Term | readonly Dim[],
): Code {
  const moving = upTo(entries.length).filter(
    (axis) => isTerm(entries[axis]) || !isWhole(entries[axis], x.dims[axis]),
  );
  const found = entries.map((entry, axis) =>
    isTerm(entry) ? subscriptIndex(w, entry, x.dims[axis]) : sizeTerm(w, "i64", entry.start),
  );
  const wraps = found.every((start) => start !== undefined);
  const given = entries.map((entry, axis) => (isTerm(entry) && !wraps ? entry : found[axis]!));
  const { dtype } = entries.find(isTerm)!;
  const common = wraps ? given[entries.findIndex(isTerm)].dtype : dtype;
  const starts = given.map((start) => typed(w, convert(w, start, common)));
  const last = keyword("allow_negative_indices", false, !wraps);
  const [axis] = moving;
  if ("id" in values)
    return moving.length === 1
      ? call("lax.dynamic_update_slice_in_dim", x, values, starts[axis], axis, last)
      : call("lax.dynamic_update_slice", x, values, tuple(starts), last);
  return moving.length === 1
    ? call(
        "lax.dynamic_slice_in_dim",
        x,
        starts[axis],
        dimCode(w, values[axis]),
        keyword("axis", axis, axis > 0),
        last,
      )
    : call("lax.dynamic_slice", x, tuple(starts), dimTuple(w, values), last);
}

export const INDEXING = {
  "stablehlo.dynamic_slice"({ w, operands: [x, ...starts], type }, { sliceSizes }) {
    const entries = startsOf(w, x, starts, sliceSizes);
    if (entries.some((entry, axis) => isTerm(entry) && (sliceSizes[axis] !== 1 || !isIndex(entry))))
      return w.plain(dynamicCall(w, x, entries, sliceSizes), type);
    const read = entries.map((entry, axis) =>
      isTerm(entry) ? readIndex(w, entry, x.dims[axis]) : entry,
    );
    const { term, labels } = take(w, x, read, []);
    return broadcast(w, term, type.dims, labels);
  },

  "stablehlo.dynamic_update_slice"({ w, operands: [x, values, ...starts] }) {
    if (values.dims.includes(0)) return x;
    if (sameDims(x.dims, values.dims)) return values;
    const entries = startsOf(w, x, starts, values.dims);
    const staysInside = (entry: Entry, axis: number) =>
      !isTerm(entry) ||
      (values.dims[axis] === 1 &&
        isIndex(entry) &&
        entry.below !== undefined &&
        w.atLeast(x.dims[axis], entry.below));
    if (!entries.every(staysInside)) return w.plain(dynamicCall(w, x, entries, values), x);
    const written = entries.map((entry, axis) =>
      isTerm(entry)
        ? readIndex(w, entry, x.dims[axis])
        : entry.count === 1
          ? single(entry.start)
          : entry,
    );
    const { pieces, dims } = layOut(w, x, written, []);
    return update(w, x, pieces, "set", reshape(w, values, dims));
  },

  "stablehlo.gather"({ w, operands, type }, { numbers, sliceSizes }) {
    const [x, indices] = operands;
    const plan = asSubscript(w, operands, numbers, sliceSizes, (index, axis) => {
      const [dim, count, { size }] = [x.dims[axis], sliceSizes[axis], coreOf(index).core];
      if (size !== undefined) return { start: clamped(w, size, dim, count), count, stride: 1 };
      return count === 1 ? readIndex(w, index, dim) : same(count, dim) ? whole(dim) : undefined;
    });
    if (!plan) {
      const args = [
        x,
        vectorLast(w, indices, numbers),
        numbersCode("Gather", numbers),
        dimTuple(w, sliceSizes),
      ];
      return w.plain(call("lax.gather", args, 'mode="clip"'), type);
    }
    const { term, labels } = take(w, x, plan.entries, plan.batch);
    return broadcast(w, term, type.dims, labels.map(plan.axisOf));
  },

  "stablehlo.scatter"(site, { numbers, uniqueIndices }) {
    const { w, operands, types } = site;
    const indices = operands[types.length];
    const { windowDims, collapsedDims, operandBatchingDims } = numbers;
    return combinations(site).map(({ how, updates }, i) => {
      const [x, [method, primitive]] = [operands[i], METHODS[how]];
      if (updates.dims.includes(0)) return x;
      const windows = omit(upTo(x.dims.length), [...collapsedDims, ...operandBatchingDims]);
      const sizes = x.dims.map((_, axis) => updates.dims[windowDims[windows.indexOf(axis)]] ?? 1);
      const plan = asSubscript(w, [x, indices], numbers, sizes, (index, axis) => {
        const [dim, count, { size }] = [x.dims[axis], sizes[axis], coreOf(index).core];
        if (size !== undefined && w.atLeast(size, 0) && w.atLeast(dim, add(size, count)))
          return { start: size, count, stride: 1 };
        return count === 1 && size === undefined ? subscriptIndex(w, index, dim) : undefined;
      });
      // JAX differentiates a product only if it knows that no element is hit twice.
      const unique = keyword("unique_indices", true, uniqueIndices && how === "*");
      if (!plan)
        return w.plain(
          call(
            primitive,
            x,
            vectorLast(w, indices, numbers),
            updates,
            numbersCode("Scatter", numbers),
            unique,
          ),
          x,
        );
      const { pieces, labels, dims } = layOut(w, x, plan.entries, plan.batch);
      const order = labels.map(plan.axisOf);
      const moved = transpose(w, updates, [...order, ...omit(upTo(updates.dims.length), order)]);
      return update(w, x, pieces, method, reshape(w, moved, dims), unique);
    });
  },
} satisfies Partial<Rules>;
