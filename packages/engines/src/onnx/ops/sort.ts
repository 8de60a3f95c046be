import { axes } from "@refinery/ir/sized";
import { DTYPES, isFloat } from "@refinery/tensor";
import type { Builder } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { held, refuse, regroup, type Rule, whole, wiresOf } from "../site.ts";
import { vectorized } from "./combiner.ts";

const MAX_ROUNDS = 31;

/**
 * A bitonic network in which every exchange puts the lesser first, so that it suits any length.
 * At each stage, element i meets element i xor mask.
 */
const MASKS = axes(MAX_ROUNDS).flatMap((round) => [
  2 ** (round + 1) - 1,
  ...axes(round).map((k) => 2 ** (round - 1 - k)),
]);

const take = (g: Builder, x: Wire, order: Wire, axis: number) =>
  g.node("GatherElements", [x, order], { axis });

/** Sorts positions, with the op's own comparator. Ties keep their order. */
const sort: Rule<"stablehlo.sort"> = (s, { dimension }) => {
  const { g, op, operands } = s;
  const [{ dims }] = operands;
  const axis = (dimension + dims.length) % dims.length;
  const length = g.size(dims[axis]);
  const columns = operands.map((operand) => wiresOf(g, [operand]));
  const precedes = vectorized(s, op.regions[0]);
  const powers = g.ints(axes(MAX_ROUNDS).map((round) => 2 ** round));
  const rounds = g.node("ReduceSum", [g.cast(g.lt(powers, length), "i64")], { keepdims: 0 });
  const count = g.div(g.mul(rounds, g.add(rounds, 1)), 2);
  const own = g.iota(dims[axis]).wire;
  const start = g.expand(g.iota(dims[axis], axis, dims.length).wire, dims).wire;
  const [order] = g.loop({ count }, [start], ([mine], stage, goesOn) => {
    const met = g.xor(own, g.gather(g.ints(MASKS), stage));
    const partner = g.where(g.lt(met, length), met, own);
    const theirs = g.gather(mine, partner, axis);
    const before = (a: Wire, b: Wire) =>
      precedes(
        columns.flatMap((parts) =>
          [a, b].flatMap((positions) => parts.map((x) => take(g, x, positions, axis))),
        ),
      )[0];
    const [forwards, backwards] = [before(mine, theirs), before(theirs, mine)];
    const isTheirsFirst = g.where(g.eq(forwards, backwards), g.lt(theirs, mine), backwards);
    const wantsFirst = g.place(
      { wire: g.lt(own, partner), dims: [dims[axis]] },
      [axis],
      dims.length,
    ).wire;
    return [goesOn, g.where(g.eq(wantsFirst, isTheirsFirst), theirs, mine)];
  });
  return regroup(
    columns.flat().map((x) => take(g, x, order, axis)),
    operands,
  );
};

/** TopK keeps the order of ties, so a first pass settles what its comparison cannot: NaN, and the zeros. */
const topK: Rule<"chlo.top_k"> = ({ g, op, operands: [operand] }, attributes) => {
  if (operand.parts.length > 1) refuse(op, " of complex numbers");
  const [{ wire: x, dims }] = whole(g, operand);
  const largest = (keys: Wire, k: Wire) => g.nodes("TopK", [keys, k], [keys.dtype, "i64"])[1];
  const k = g.sizes([attributes.k]);
  let order: Wire;
  if (isFloat(x.dtype)) {
    const ties = g.where(
      g.isNaN(x),
      1,
      g.where(g.and(g.eq(x, 0), g.signBit(x)), g.scalar("f32", -1), 0),
    );
    const first = largest(ties, g.sizes(dims.slice(-1)));
    order = take(g, first, largest(take(g, g.where(g.isNaN(x), Infinity, x), first, -1), k), -1);
  } else {
    const keys = x.dtype === "ui64" ? g.xor(x, 2n ** 63n) : x;
    order = largest(
      g.cast(keys, DTYPES[x.dtype].bits < 32 || x.dtype === "i32" ? "i32" : "i64"),
      k,
    );
  }
  return [take(g, x, order, -1), g.cast(order, "i32")].map((wire) =>
    held([wire], op.results[0].dims),
  );
};

export const SORTING = { "stablehlo.sort": sort, "chlo.top_k": topK };
