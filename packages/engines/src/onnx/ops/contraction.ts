import type { Dim } from "@refinery/ir";
import { axes, omit, pick, product } from "@refinery/ir/sized";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { held, type Rule, type Site, whole } from "../site.ts";
import { offloaded } from "../webgpu.ts";
import { convert } from "./elementwise.ts";
import { BLOCK, inBlocks, widened } from "./long-sums.ts";

/** Both operands in the result's element type. */
export function factors({ g, op, operands }: Site): Shaped[][] {
  return operands.map((operand) => {
    const wires = whole(g, operand).map(({ wire }) => wire);
    return convert(g, wires, op.results[0].type.dtype).map((wire) => ({
      wire,
      dims: operand.dims,
    }));
  });
}

/** Extends a product of real tensors to complex and boolean ones. */
export function bilinear(
  g: Builder,
  [a, b]: readonly Wire[],
  [c, d]: readonly Wire[],
  times: (x: Wire, y: Wire) => Wire,
): Wire[] {
  if (a.dtype === "i1") return [g.lt(0, times(g.cast(a, "f32"), g.cast(c, "f32")))];
  return b ? [g.sub(times(a, c), times(b, d)), g.add(times(a, d), times(b, c))] : [times(a, c)];
}

/**
 * ONNX Runtime fuses a scalar factor on either side of MatMul into an attribute, which is an f32.
 * In f64, an axis of size 1 comes and goes around it, which copies nothing and prevents that.
 */
export const matMul = (g: Builder) => (x: Wire, y: Wire) => {
  if (x.dtype !== "f64") return g.node("MatMul", [x, y]);
  const first = g.ints([0]);
  const raised = [x, y].map((wire) => g.node("Unsqueeze", [wire, first]));
  return g.node("Squeeze", [g.node("MatMul", raised), first]);
};

/** Each group of axes becomes one. */
function grouped(g: Builder, x: Shaped, groups: readonly (readonly number[])[]): Wire {
  return g.reshape(
    g.transpose(x, groups.flat()),
    groups.map((group) => product(pick(x.dims, group))),
  ).wire;
}

/** A longer f32 product would take too many nodes in blocks. */
const MAX_BLOCKED = 32 * BLOCK;

/** Of matrices whose inner size is `count`. */
const times = (g: Builder, count: Dim) => (x: Wire, y: Wire) => {
  if (x.dtype !== "f32" || typeof count !== "number" || count > MAX_BLOCKED)
    return widened(g, count, [x, y], matMul(g));
  const block = ([start]: readonly number[], [size]: readonly number[]) => {
    const cut = (wire: Wire, axis: number) =>
      size === count ? wire : g.cut(wire, axis, g.size(start), g.size(start + size));
    return matMul(g)(cut(x, -1), cut(y, -2));
  };
  const build = () => inBlocks(g, [count], block);
  return count === 0 ? build() : offloaded(g, x, y, build);
};

export const dot: Rule<"stablehlo.dot_general"> = (s, { numbers }) => {
  const { g, op } = s;
  const [left, right] = [
    [numbers.lhsBatching, numbers.lhsContracting],
    [numbers.rhsBatching, numbers.rhsContracting],
  ].map(([batch, sum], i) => {
    const { dims } = s.operands[i];
    const free = omit(axes(dims.length), [...batch, ...sum]);
    const leading = batch.length > 0 ? [batch] : [];
    const parts = factors(s)[i].map((x) =>
      grouped(g, x, [...leading, ...(i === 0 ? [free, sum] : [sum, free])]),
    );
    return {
      parts,
      outer: [...(i === 0 ? leading : []), free].map((group) => product(pick(dims, group))),
    };
  });
  const { dims } = op.results[0];
  const count = product(pick(s.operands[0].dims, numbers.lhsContracting));
  const parts = bilinear(g, left.parts, right.parts, times(g, count)).map(g.fromZero);
  return [
    held(
      parts.map((wire) => g.reshape({ wire, dims: [...left.outer, ...right.outer] }, dims).wire),
      dims,
    ),
  ];
};
