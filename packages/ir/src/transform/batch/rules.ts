import { fromValues } from "@refinery/tensor";
import {
  asFields,
  asInt,
  asInts,
  asList,
  asString,
  attr,
  type Attributes,
} from "../../core/attributes.ts";
import { readLibraryCall } from "../../custom-calls/index.ts";
import { roleLayout } from "../../custom-calls/routines.ts";
import { multiply } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { ELEMENTWISE } from "../../ops/elementwise.ts";
import { OPS } from "../../ops/registry.ts";
import { type SizedAttributes, type SizedOp, type SizedValue, sizedValue } from "../sized/form.ts";
import { batchDynamicSlice, batchDynamicUpdate, batchGather, batchScatter } from "./indexing.ts";
import { type Batching, later, type Rule, withFirst } from "./site.ts";

// How each op takes a leading batch axis. A rule that gives undefined leaves it to a loop.

const ints = (attributes: Attributes, name: string) => asInts(attributes[name]) ?? [];

/** The same op on operands that all have the axis, with attributes that make room for it. */
function plain(
  attributes: (own: Attributes) => Attributes = () => ({}),
  sizes: (own: SizedAttributes, size: Dim) => SizedAttributes = (own) => own,
): Rule {
  return (s) =>
    s.emit(s.op.operands.map(s.batched), attributes(s.op.attributes), sizes(s.op.sizes, s.size));
}

/** The scalars of select and clamp must become whole arrays once they have an axis. */
const elementwise: Rule = (s) => {
  const dims = [s.size, ...s.op.results[0].dims];
  return s.emit(
    s.op.operands.map((value) =>
      value.dims.length === 0 ? s.b.broadcast(s.batched(value), dims) : s.batched(value),
    ),
  );
};

const shifted = (name: string) => (own: Attributes) => ({ [name]: later(ints(own, name)) });
const unitFirst = (own: Attributes, ...names: string[]) =>
  Object.fromEntries(
    names.flatMap((name) => (own[name] ? [[name, attr.ints([1, ...ints(own, name)])]] : [])),
  );

/** For ops whose operands from `count` on are scalars that all samples must share. */
function sharing(
  count: (op: SizedOp) => number,
  attributes: (own: Attributes) => Attributes,
  sizes: (own: SizedAttributes) => SizedAttributes,
): Rule {
  return (s) => {
    const { operands } = s.op;
    const [data, shared] = [operands.slice(0, count(s.op)), operands.slice(count(s.op))];
    if (shared.some(s.isBatched)) return undefined;
    return s.emit(
      [...data.map(s.batched), ...shared.map(s.value)],
      attributes(s.op.attributes),
      sizes(s.op.sizes),
    );
  };
}

const pad: Rule = (s) => {
  const { b, op } = s;
  const [operand, filler] = op.operands;
  const sizes = Object.fromEntries(
    Object.entries(op.sizes).map(([name, list]) => [name, [0, ...list]]),
  );
  if (!s.isBatched(filler)) return s.emit([s.batched(operand), s.value(filler)], {}, sizes);
  const [padded] = s.emit([s.batched(operand), b.scalar(operand.type.dtype, 0)], {}, sizes);
  const all = b.broadcast(b.scalar("i1", 1), [s.size, ...operand.dims]);
  const inside = b.op("pad", [all, b.scalar("i1", 0)], padded.dims, {}, sizes);
  return [b.select(inside, padded, b.broadcast(s.value(filler), padded.dims))];
};

const dot: Rule = (s) => {
  const { op, b } = s;
  const own = asFields(op.attributes.dot_dimension_numbers) ?? {};
  const has = op.operands.map(s.isBatched);
  const fields = ["lhs", "rhs"].flatMap((side, i) => {
    const [batch, sum] = [`${side}_batching_dimensions`, `${side}_contracting_dimensions`];
    if (!has[i]) return [];
    return [
      [batch, (has[1 - i] ? withFirst : later)(ints(own, batch))],
      [sum, later(ints(own, sum))],
    ] as const;
  });
  // Results list the batching axes, then the free axes of the left side, then those of the right.
  const leftFree = op.operands[0].dims.length - ints(own, "lhs_contracting_dimensions").length;
  const axis = has[0] ? (has[1] ? 0 : ints(own, "lhs_batching_dimensions").length) : leftFree;
  const [{ type, dims }] = op.results;
  const dot_dimension_numbers = attr.struct("stablehlo.dot", {
    ...own,
    ...Object.fromEntries(fields),
  });
  const [product] = b.add(
    op.name,
    op.operands.map(s.value),
    [sizedValue(type, dims.toSpliced(axis, 0, s.size))],
    {
      attributes: { ...op.attributes, dot_dimension_numbers },
    },
  );
  return [b.moveAxis(product, axis, 0)];
};

/** Samples join the images, or the filters. For both at once, the count of groups would be a placeholder. */
const convolution: Rule = (s) => {
  const { op, b, size } = s;
  const own = asFields(op.attributes.dimension_numbers) ?? {};
  const has = op.operands.map(s.isBatched);
  const groups = (name: string) => asInt(op.attributes[`${name}_group_count`]) ?? 1;
  if ((has[0] && has[1]) || groups("batch") > 1 || (has[1] && groups("feature") > 1))
    return undefined;
  const side = has[0] ? 0 : 1;
  const names = has[0]
    ? ["input_batch", "output_batch"]
    : ["kernel_output_feature", "output_feature"];
  const [from, to] = names.map((name) => asInt(own[`${name}_dimension`]) ?? 0);
  const merged = (dims: readonly Dim[], axis: number) =>
    dims.with(axis, multiply(size, dims[axis]));
  const operands = op.operands.map(s.value);
  operands[side] = b.reshape(
    b.moveAxis(operands[side], 0, from),
    merged(op.operands[side].dims, from),
  );
  const [{ type, dims }] = op.results;
  const [result] = b.add(op.name, operands, [sizedValue(type, merged(dims, to))], op);
  return [b.moveAxis(b.reshape(result, dims.toSpliced(to, 0, size)), to, 0)];
};

/** LAPACK and cuSolver calls take any number of leading axes. */
const libraryCall: Rule = (s) => {
  const { attributes, operands, results } = s.op;
  const call = readLibraryCall(s.op);
  if (!call || call.operands.includes("alpha") || call.results.includes("placeholder"))
    return undefined;
  const layouts = (name: string, values: readonly SizedValue[], roles: typeof call.results) => {
    const lists = values.map(({ dims }, i) => roleLayout(roles[i], dims.length + 1, call.options));
    const items = lists.map((list) => attr.dense(fromValues("index", [list.length], list)));
    return asList(attributes[name]) && { [name]: attr.list(items) };
  };
  const frontend = asFields(attributes["mhlo.frontend_attributes"]);
  const count = asString(frontend?.num_batch_dims);
  return s.emit(operands.map(s.batched), {
    ...layouts("operand_layouts", operands, call.operands),
    ...layouts("result_layouts", results, call.results),
    ...(count && {
      "mhlo.frontend_attributes": attr.dictionary({
        ...frontend,
        num_batch_dims: attr.string(String(Number(count) + 1)),
      }),
    }),
  });
};

const RULES: Readonly<Record<string, Rule>> = {
  bitcast_convert: plain(),
  cholesky: plain(),
  triangular_solve: plain(),
  fft: plain(),
  top_k: plain(),
  reshape: plain(),
  broadcast_in_dim: plain((own) => ({
    broadcast_dimensions: withFirst(ints(own, "broadcast_dimensions")),
  })),
  transpose: plain((own) => ({ permutation: withFirst(ints(own, "permutation")) })),
  map: plain((own) => ({ dimensions: withFirst(ints(own, "dimensions")) })),
  reverse: plain(shifted("dimensions")),
  concatenate: plain((own) => ({ dimension: attr.int((asInt(own.dimension) ?? 0) + 1) })),
  sort: plain((own) => {
    const axis = asInt(own.dimension) ?? -1;
    return { dimension: attr.int(axis < 0 ? axis : axis + 1) };
  }),
  slice: plain(undefined, (own, size) => ({
    start_indices: [0, ...own.start_indices],
    limit_indices: [size, ...own.limit_indices],
    strides: [1, ...own.strides],
  })),
  pad,
  reduce: sharing(
    (op) => op.results.length,
    shifted("dimensions"),
    (own) => own,
  ),
  reduce_window: sharing(
    (op) => op.results.length,
    (own) => unitFirst(own, "base_dilations", "window_dilations"),
    (own) => ({
      window_dimensions: [1, ...own.window_dimensions],
      window_strides: [1, ...own.window_strides],
      padding: [0, 0, ...own.padding],
    }),
  ),
  select_and_scatter: sharing(
    () => 2,
    (own) => unitFirst(own, "window_dimensions", "window_strides"),
    (own) => ({ padding: [0, 0, ...own.padding] }),
  ),
  dot_general: dot,
  convolution,
  gather: batchGather,
  scatter: batchScatter,
  dynamic_slice: batchDynamicSlice,
  dynamic_update_slice: batchDynamicUpdate,
  custom_call: libraryCall,
};

const POINTWISE = new Set<string>(ELEMENTWISE.map(({ name }) => name));

export function applyRule(s: Batching): readonly SizedValue[] | undefined {
  const { name } = s.op;
  const [dialect, short] = name.split(".");
  if (!OPS.has(name) || (dialect !== "stablehlo" && dialect !== "chlo")) return undefined;
  if (Object.hasOwn(RULES, short)) return RULES[short](s);
  const isPointwise = POINTWISE.has(name) || (dialect === "chlo" && !/scan|ragged/.test(short));
  return isPointwise ? elementwise(s) : undefined;
}
