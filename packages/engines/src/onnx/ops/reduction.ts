import type { Dim } from "@refinery/ir";
import { add, axes, omit, pick, product } from "@refinery/ir/sized";
import { isFloat } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { type Held, held, regroup, type Rules, type Site, whole, wiresOf } from "../site.ts";
import { matMul } from "./contraction.ts";
import { combinerOf, vectorized } from "./combiner.ts";
import { sumAlong, widened } from "./long-sums.ts";

const NATIVE: Readonly<Record<string, readonly [op: string, identity: number]>> = {
  add: ["ReduceSum", 0],
  multiply: ["ReduceProd", 1],
  maximum: ["ReduceMax", -Infinity],
  minimum: ["ReduceMin", Infinity],
};

function reduceNode(g: Builder, op: string, x: Wire, along: readonly number[]): Wire {
  return g.node(op, [x, g.ints(along)], { keepdims: 0 });
}

const any = (g: Builder, flags: Wire, along: readonly number[]) =>
  g.lt(0, reduceNode(g, "ReduceSum", g.cast(flags, "f32"), along));

/** Without the initial value. Undefined where ONNX Runtime has no exact kernel. */
function native(
  g: Builder,
  combiner: string,
  x: Shaped,
  along: readonly number[],
): Wire | undefined {
  const { wire, dims } = x;
  if (combiner === "xor") return undefined;
  if (wire.dtype === "i1")
    return /add|or|maximum/.test(combiner)
      ? any(g, wire, along)
      : g.not(any(g, g.not(wire), along));
  if (wire.dtype === "f32" && combiner === "add")
    return along.reduceRight((sums, axis) => sumAlong(g, sums, axis), x).wire;
  if (isFloat(wire.dtype)) {
    const over = (terms: Wire) => reduceNode(g, NATIVE[combiner][0], terms, along);
    if (combiner === "add" || combiner === "multiply")
      return widened(g, product(pick(dims, along)), [wire], over);
    // ReduceMax and ReduceMin pass over a NaN.
    return g.where(any(g, g.isNaN(wire), along), NaN, over(wire));
  }
  if (combiner !== "add") return undefined;
  // ReduceSum of integers goes through doubles, and a product with ones does not.
  const kept = omit(axes(dims.length), along);
  const [rows, length] = [kept, along].map((list) => product(pick(dims, list)));
  const matrix = g.reshape(g.transpose(x, [...kept, ...along]), [rows, length]);
  const sums = matMul(g)(matrix.wire, g.expand(g.scalar(wire.dtype, 1), [length, 1]).wire);
  return g.reshape({ wire: sums, dims: [rows, 1] }, pick(dims, kept)).wire;
}

/** Combines neighbours along axis 0 until one is left, which keeps their order. */
function tree(
  g: Builder,
  combine: (wires: readonly Wire[]) => Wire[],
  rows: readonly Wire[],
  count: Dim,
): Wire[] {
  const folded = g.doubling(count, rows, (now, reach) => {
    const length = g.div(g.add(g.size(add(count, -1)), reach), reach);
    const paired = g.mul(g.div(length, 2), 2);
    const [left, right] = [0, 1].map((first) =>
      now.map((wire) => g.cut(wire, 0, g.size(first), paired, 2)),
    );
    return combine([...left, ...right]).map((wire, i) =>
      g.concat([wire, g.cut(now[i], 0, paired, length)], 0),
    );
  });
  return folded.map((wire) => g.gather(wire, g.size(0)));
}

/** Reduces `inputs` with the op's own region. */
export function reduce(
  s: Site,
  inputs: readonly Held[],
  inits: readonly Held[],
  along: readonly number[],
): Held[] {
  const { g, op } = s;
  const combine = vectorized(s, op.regions[0]);
  const [{ dims, parts }] = inputs;
  const kept = omit(axes(dims.length), along);
  const rest = pick(dims, kept);
  const starts = wiresOf(g, inits);
  const combiner = combinerOf(op.regions[0]) ?? "second";
  const isNative =
    combiner !== "second" && along.length > 0 && (parts.length === 1 || combiner === "add");
  const reduced = isNative
    ? whole(g, inputs[0]).map((x) => native(g, combiner, x, along))
    : [undefined];
  if (reduced.every((wire) => wire !== undefined)) {
    const isNeutral = starts.every(
      ({ literal, dtype }) => dtype !== "i1" && Object.is(Number(literal), NATIVE[combiner][1]),
    );
    if (!isNeutral) return [held(combine([...reduced, ...starts]), rest)];
    return [held(combiner === "add" ? reduced.map(g.fromZero) : reduced, rest)];
  }
  const count = product(pick(dims, along));
  const rows = inputs
    .flatMap((input) => whole(g, input))
    .map((x, i) =>
      g.concat(
        [
          g.expand(starts[i], [1, ...rest]).wire,
          g.reshape(g.transpose(x, [...along, ...kept]), [count, ...rest]).wire,
        ],
        0,
      ),
    );
  return regroup(tree(g, combine, rows, add(count, 1)), inputs, rest);
}

export const REDUCTIONS = {
  "stablehlo.reduce"(s, { dimensions }) {
    const count = s.op.results.length;
    const along = dimensions.toSorted((a, b) => a - b);
    return reduce(s, s.operands.slice(0, count), s.operands.slice(count), along);
  },
  "stablehlo.map": (s) => [
    held(vectorized(s, s.op.regions[0])(wiresOf(s.g, s.operands)), s.op.results[0].dims),
  ],
} satisfies Partial<Rules>;
