import { axes } from "@refinery/ir/sized";
import { DTYPES, isFloat } from "@refinery/tensor";
import type { Builder } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { orderKeys } from "../math/bits.ts";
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

/** TopK keeps the order of ties. It gets integers, since it orders neither NaN nor the zeros. */
const topK: Rule<"chlo.top_k"> = ({ g, op, operands: [operand] }, { k, largest }) => {
  if (operand.parts.length > 1) refuse(op, " of complex numbers");
  const [{ wire: x }] = whole(g, operand);
  const ordered = isFloat(x.dtype) ? orderKeys(g, x) : x.dtype === "ui64" ? g.xor(x, 2n ** 63n) : x;
  const dtype = DTYPES[ordered.dtype].bits < 32 || ordered.dtype === "i32" ? "i32" : "i64";
  const [, order] = g.nodes("TopK", [g.cast(ordered, dtype), g.sizes([k])], [dtype, "i64"], {
    largest: Number(largest),
  });
  return [take(g, x, order, -1), g.cast(order, "i32")].map((wire) =>
    held([wire], op.results[0].dims),
  );
};

export const SORTING = { "stablehlo.sort": sort, "chlo.top_k": topK };
