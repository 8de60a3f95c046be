import { asString, attr } from "../../core/attributes.ts";
import type { Read, Schema } from "../../core/fields.ts";
import { type SizedValue, sizedValue } from "../../core/sized.ts";
import { readLibraryCall } from "../../library/call.ts";
import { type Role, roleLayout } from "../../library/routines.ts";
import { multiply } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { words } from "../../ops/definition.ts";
import { opsWith } from "../../ops/registry.ts";
import { each, ruleFor } from "../../ops/rules.ts";
import { INDEXING_RULES } from "./indexing.ts";
import { type Batching, later, type Rules, withFirst } from "./site.ts";

// How each op takes a leading batch axis.

/** The same op on operands that all have the axis, with attributes that make room for it. */
function plain<A>(change?: (own: A, size: Dim) => NoInfer<Partial<A>>) {
  return (s: Batching, own: A) => s.emit(s.op.operands.map(s.batched), change?.(own, s.size));
}

/** The scalars of select and clamp must become whole arrays once they have an axis. */
function elementwise(s: Batching) {
  const dims = [s.size, ...s.op.results[0].dims];
  return s.emit(
    s.op.operands.map((value) =>
      value.dims.length === 0 ? s.b.broadcast(s.batched(value), dims) : s.batched(value),
    ),
  );
}

/** For ops whose operands from `count` on are scalars that all samples must share. */
function sharing(s: Batching, count: number, changes: Read<Schema>) {
  const [data, shared] = [s.op.operands.slice(0, count), s.op.operands.slice(count)];
  if (shared.some(s.isBatched)) return undefined;
  return s.emit([...data.map(s.batched), ...shared.map(s.value)], changes);
}

/** The window is one sample wide. */
function widened({ padding, ...lists }: Readonly<Record<string, readonly Dim[]>>) {
  const others = Object.entries(lists).map(([name, list]) => [name, [1, ...list]] as const);
  return { ...Object.fromEntries(others), padding: [0, 0, ...padding] };
}

const pad: Rules["stablehlo.pad"] = (s, own) => {
  const {
    b,
    op: {
      operands: [operand, filler],
    },
  } = s;
  const [low, high, interior] = [own.low, own.high, own.interior].map((list) => [0, ...list]);
  if (!s.isBatched(filler))
    return s.emit([s.batched(operand), s.value(filler)], { low, high, interior });
  const [padded] = s.emit([s.batched(operand), b.scalar(operand.type.dtype, 0)], {
    low,
    high,
    interior,
  });
  const inside = b.pad(b.splat("i1", [s.size, ...operand.dims], 1), 0, low, high, interior);
  return [b.select(inside, padded, b.broadcast(s.value(filler), padded.dims))];
};

const dot: Rules["stablehlo.dot_general"] = (s, own) => {
  const { op, b } = s;
  const [left, right] = op.operands.map(s.isBatched);
  const shift = left && right ? withFirst : later;
  const { lhsBatching, rhsBatching, lhsContracting, rhsContracting } = own.numbers;
  const numbers = {
    ...own.numbers,
    ...(left && { lhsBatching: shift(lhsBatching), lhsContracting: later(lhsContracting) }),
    ...(right && { rhsBatching: shift(rhsBatching), rhsContracting: later(rhsContracting) }),
  };
  // Results list the batching axes, then the free axes of the left side, then those of the right.
  const leftEnd = op.operands[0].dims.length - lhsContracting.length;
  const product = b.make(
    "stablehlo.dot_general",
    op.operands.map(s.value),
    { ...own, numbers },
    { dtype: op.results[0].type.dtype },
  );
  return [b.moveAxis(product, left ? (right ? 0 : lhsBatching.length) : leftEnd, 0)];
};

/** Samples join the images, or the filters. For both at once, the count of groups would be a placeholder. */
const convolution: Rules["stablehlo.convolution"] = (s, own) => {
  const { op, b, size } = s;
  const [left, right] = op.operands.map(s.isBatched);
  if ((left && right) || own.batchGroupCount > 1 || (right && own.featureGroupCount > 1))
    return undefined;
  const n = own.numbers;
  const [side, from, to] = left
    ? [0, n.inputBatch, n.outputBatch]
    : [1, n.kernelOutputFeature, n.outputFeature];
  const merged = (dims: readonly Dim[], axis: number) =>
    dims.with(axis, multiply(size, dims[axis]));
  const operands = op.operands.map(s.value);
  operands[side] = b.reshape(
    b.moveAxis(operands[side], 0, from),
    merged(op.operands[side].dims, from),
  );
  const [{ type, dims }] = op.results;
  const [result] = b.push(op.name, operands, [sizedValue(type, merged(dims, to))], op.attributes);
  return [b.moveAxis(b.reshape(result, dims.toSpliced(to, 0, size)), to, 0)];
};

/** LAPACK and cuSolver calls take any number of leading axes. */
const customCall: Rules["stablehlo.custom_call"] = (s, own) => {
  const { operands, results } = s.op;
  const call = readLibraryCall(s.op);
  if (!call || call.operands.includes("alpha") || call.results.includes("placeholder"))
    return undefined;
  const layouts = (values: readonly SizedValue[], roles: readonly Role[]) =>
    own.operandLayouts &&
    values.map(({ dims }, i) => roleLayout(roles[i], dims.length + 1, call.options));
  const count = asString(own.frontendAttributes?.num_batch_dims);
  return s.emit(operands.map(s.batched), {
    operandLayouts: layouts(operands, call.operands),
    resultLayouts: layouts(results, call.results),
    ...(count && {
      frontendAttributes: {
        ...own.frontendAttributes,
        num_batch_dims: attr.string(String(Number(count) + 1)),
      },
    }),
  });
};

const RULES: Rules = {
  ...each(opsWith("core", "elementwise"), () => elementwise),
  ...INDEXING_RULES,
  "stablehlo.bitcast_convert": plain(),
  "stablehlo.cholesky": plain(),
  "stablehlo.triangular_solve": plain(),
  "stablehlo.fft": plain(),
  "chlo.top_k": plain(),
  "stablehlo.reshape": plain(),
  "stablehlo.broadcast_in_dim": plain((own) => ({ dimensions: withFirst(own.dimensions) })),
  "stablehlo.transpose": plain((own) => ({ permutation: withFirst(own.permutation) })),
  "stablehlo.map": plain((own) => ({ dimensions: withFirst(own.dimensions) })),
  "stablehlo.reverse": plain((own) => ({ dimensions: later(own.dimensions) })),
  "stablehlo.concatenate": plain((own) => ({ dimension: own.dimension + 1 })),
  "stablehlo.sort": plain(({ dimension }) => ({ dimension: dimension + Number(dimension >= 0) })),
  "stablehlo.slice": plain(({ starts, limits, strides }, size) => ({
    starts: [0, ...starts],
    limits: [size, ...limits],
    strides: [1, ...strides],
  })),
  "stablehlo.pad": pad,
  "stablehlo.reduce": (s, own) =>
    sharing(s, s.op.results.length, { dimensions: later(own.dimensions) }),
  "stablehlo.reduce_window": (s, own) => sharing(s, s.op.results.length, widened(own)),
  "stablehlo.select_and_scatter": (s, own) => sharing(s, 2, widened(own)),
  "stablehlo.dot_general": dot,
  "stablehlo.convolution": convolution,
  "stablehlo.custom_call": customCall,
  ...each(
    words(
      "stablehlo.constant stablehlo.iota refinery.sizes func.call stablehlo.while stablehlo.if stablehlo.case",
    ),
    () => ({ refused: "has no operand, or is control flow, which the batcher takes itself" }),
  ),
  ...each(
    words(
      "stablehlo.rng stablehlo.rng_bit_generator chlo.scan chlo.ragged_dot check.eq check.expect_eq check.expect_almost_eq check.expect_close",
    ),
    () => ({ refused: "runs on one sample after another" }),
  ),
};

export function applyRule(s: Batching): readonly SizedValue[] | undefined {
  const rule = ruleFor<Batching, readonly SizedValue[] | undefined>(RULES, s.op);
  return typeof rule === "function" ? rule(s) : undefined;
}
