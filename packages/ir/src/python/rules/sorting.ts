import { isFloat } from "@refinery/tensor";
import { yielded } from "../../core/module.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../../core/sized.ts";
import { attributesOf, hasTrait } from "../../ops/registry.ts";
import { compare, totalOrder, unary } from "../arithmetic.ts";
import { call, keyword, py, tuple } from "../code.ts";
import { dimCode, dtypeCode, literal, refuse } from "../numbers.ts";
import { select } from "../select.ts";
import { parametersFor, type Rules, type Site } from "../site.ts";
import type { Term, Terms } from "../term.ts";
import { coreOf, broadcast, isIota } from "../views.ts";

// JAX sorts by keys, not by a comparator. So the keys are found in the comparator, and computed whole.

const NO_KEYS = "has a comparator that does not compare keys in turn, and JAX sorts only by keys";

/** The comparisons of `a < b or (a == b and …)`, each with the test for a tie that follows it. */
function comparisons(region: SizedRegion): { order: SizedOp; tie?: SizedOp }[] {
  const makers = new Map(region.ops.map((op) => [op.results[0], op]));
  const operandsOf = (op: SizedOp | undefined, name: string) =>
    op?.name === name ? op.operands.map((value) => makers.get(value)) : undefined;
  const found = [];
  for (let op = makers.get(yielded(region)[0]); ;) {
    if (op?.name === "stablehlo.compare") return [...found, { order: op }];
    const [order, rest] = operandsOf(op, "stablehlo.or") ?? refuse(NO_KEYS);
    const [tie, next] = operandsOf(rest, "stablehlo.and") ?? refuse(NO_KEYS);
    if (
      order?.name !== "stablehlo.compare" ||
      tie?.name !== "stablehlo.compare" ||
      attributesOf(tie, tie.name).direction !== "EQ"
    )
      refuse(NO_KEYS);
    found.push({ order, tie });
    op = next;
  }
}

/** The `x` of JAX's own key, in which -0.0 is 0.0 and every NaN is the greatest. */
function canonicalized(w: Terms, key: Term): Term | undefined {
  const { core, axes } = coreOf(key);
  const x = core.kind === "where" ? core.args[0].args[0] : undefined;
  if (x?.dtype !== key.dtype) return undefined;
  const [zero, nan] = [0, NaN].map((value) => literal(w, x.dtype, value));
  const own = select(w, [
    compare(w, x, "!=", x),
    nan,
    select(w, [compare(w, x, "==", zero), zero, x]),
  ]);
  return own === core ? broadcast(w, x, key.dims, axes) : undefined;
}

const reversed = (w: Terms, key: Term) => unary(w, isFloat(key.dtype) ? "-" : "~", key);

function keysOf({ w, op, operands, run, termOf }: Site): Term[] {
  const [region] = op.regions;
  const isScalar = (inner: SizedOp) =>
    hasTrait(inner, "elementwise") || inner.operands.length === 0;
  if (!region.ops.slice(0, -1).every(isScalar)) refuse(NO_KEYS);
  const steps = comparisons(region);
  const sides = (left: readonly Term[], right: readonly Term[]) => {
    run(
      region,
      left.flatMap((term, i) => [term, right[i]]),
    );
    const read = (values: readonly SizedValue[]) => values.map(termOf);
    return steps.map(({ order, tie = order }) => read([...order.operands, ...tie.operands]));
  };
  const [a, b, c] = [0, 1, 2].map(() => parametersFor(w, region).filter((_, i) => i % 2 === 0));
  const [ab, ac, ca, whole] = [sides(a, b), sides(a, c), sides(c, a), sides(operands, operands)];
  return steps.map(({ order }, k) => {
    const { direction, compareType } = attributesOf(order, "stablehlo.compare");
    const isKey = (side: number) => ab[k][side] === ac[k][side] && ab[k][side] === ca[k][1 - side];
    const side = [0, 1].find(isKey);
    const tiesAlike = ab[k].slice(0, 2).every((term) => ab[k].slice(2).includes(term));
    if (side === undefined || !tiesAlike || direction === "EQ" || direction === "NE")
      return refuse(NO_KEYS);
    const [key] = whole[k];
    const isDescending = direction.startsWith("G") === (side === 0);
    const isTotal = compareType === "TOTALORDER" && isFloat(key.dtype);
    const own = isTotal && !isDescending ? canonicalized(w, key) : undefined;
    const ascending = own ?? (isTotal ? totalOrder(w, key) : key);
    return isDescending ? reversed(w, ascending) : ascending;
  });
}

export const SORTING = {
  "stablehlo.sort"(site, { dimension }) {
    const { w, operands, x } = site;
    const rank = x.dims.length;
    const axis = (dimension + rank) % rank;
    const keys = keysOf(site);
    const along = (name: string) => keyword(name, axis, axis < rank - 1);
    if (
      keys.length === 1 &&
      operands.every((operand) => operand === keys[0] || isIota(operand, axis))
    )
      return operands.map((operand) => {
        if (operand === keys[0]) return w.plain(call("jnp.sort", operand, along("axis")), operand);
        const order = call("jnp.argsort", keys[0], along("axis"));
        const code =
          operand.dtype === "i64" ? order : py`${order}.astype(${dtypeCode(operand.dtype)})`;
        return w.plain(code, operand, { below: x.dims[axis] });
      });
    const all = [...keys, ...operands.filter((operand) => !keys.includes(operand))];
    const code = call(
      "lax.sort",
      tuple(all),
      along("dimension"),
      keyword("num_keys", keys.length, keys.length > 1),
    );
    const sorted = w.unpack("", [], code, all);
    return operands.map((operand) => sorted[all.indexOf(operand)]);
  },

  "chlo.top_k"({ w, x, types }, { k, largest }) {
    const code = call("lax.top_k", largest ? x : reversed(w, x), dimCode(w, k));
    const [values, places] = w.unpack("", [], code, [
      types[0],
      { ...types[1], below: x.dims.at(-1) },
    ]);
    return [largest ? values : reversed(w, values), places];
  },
} satisfies Partial<Rules>;
