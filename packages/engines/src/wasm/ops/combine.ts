// The loops that reduce, reduce_window and contractions share.
import { pick } from "@refinery/ir";
import { type DType, DTYPES, elementCount, integerRange, realPart } from "@refinery/tensor";
import { type Index, plus, scaled, unflatten } from "../expr/affine.ts";
import type { Expr, Pool } from "../expr/expr.ts";
import { fold } from "../expr/reduction.ts";
import { type Graph, type NodeType, stored } from "../graph/graph.ts";
import {
  type Element,
  exprType,
  type Node,
  partsOf,
  positions,
  type Reader,
  type Shape,
} from "../graph/node.ts";
import { otherAxes, place, unrolledAxes } from "../graph/axes.ts";
import { arithmetic } from "./elementwise.ts";

/** XLA adds this many terms in order, and more as a tree. */
export const SHORT_SUM = 32;
/** A few long reductions are cut into pieces of about this many terms, for threads to share. */
const SPLIT = { results: 64, terms: 8192 };

/** An associative and commutative op, applied to each part of an element. */
export interface Combiner {
  readonly dtype: DType;
  readonly identity: number | bigint;
  readonly combine: (a: Expr, b: Expr) => Expr;
  /** Adds a term inside a loop, if not by `combine`. */
  readonly accumulate?: (total: Expr, term: Expr) => Expr;
  /** For float sums: how many terms to add before their error is set aside. */
  readonly block: number | undefined;
}

function identityOf(name: string, dtype: DType): number | bigint | undefined {
  const { kind } = DTYPES[dtype];
  if (kind === "complex") return name === "stablehlo.add" ? -0 : undefined;
  const [min, max] = kind === "float" ? [-Infinity, Infinity] : integerRange(dtype);
  const identities: Record<string, number | bigint | undefined> = {
    "stablehlo.add": kind === "float" ? -0 : 0,
    "stablehlo.and": kind === "signed" ? -1 : max,
    "stablehlo.maximum": min,
    "stablehlo.minimum": max,
    "stablehlo.multiply": 1,
    "stablehlo.or": 0,
    "stablehlo.xor": 0,
  };
  return identities[name];
}

export function combinerOf(name: string, dtype: DType, block = SHORT_SUM): Combiner | undefined {
  const identity = identityOf(name, dtype);
  const f = arithmetic(name, realPart(dtype));
  if (identity === undefined || !f || DTYPES[dtype].minifloat) return undefined;
  const sums = name === "stablehlo.add" && exprType(dtype)[0] === "f";
  return { dtype, identity, combine: (a, b) => f([a], [b])[0], block: sums ? block : undefined };
}

/** `total ± term`, where the term is a product, or a sum or difference of such. */
function addProducts(total: Expr, term: Expr, negated = false): Expr {
  const [a, b] = term.args;
  const isProduct = ({ op }: Expr): boolean => op === "mul";
  if (isProduct(term)) return (negated ? a.neg() : a).fma(b, total);
  if ((term.op === "add" || term.op === "sub") && (isProduct(a) || isProduct(b)))
    return addProducts(addProducts(total, a, negated), b, negated !== (term.op === "sub"));
  return negated ? total.sub(term) : total.add(term);
}

/** A contraction's sum, whose multiplications and additions are fused. */
export function sumOfProducts(dtype: DType, block = SHORT_SUM): Combiner {
  const sum = combinerOf("stablehlo.add", dtype, block)!;
  return sum.block ? { ...sum, accumulate: addProducts } : sum;
}

export function join({ combine }: Combiner, a: Element, b: Element): Element {
  return a.map((part, i) => combine(part, b[i]));
}

/** A contraction's sum starts from +0, so it is never -0. */
export function fromZero(combiner: Combiner, total: Element): Element {
  return total.map((part) => combiner.combine(part, part.pool.constant(part.type, 0)));
}

/** Combines `term` over `extents` in any order. `around` is the position of the result. */
export function combineOver(
  pool: Pool,
  around: Index,
  extents: Shape,
  combiner: Combiner,
  term: (inner: Index) => Element,
): Element {
  const { dtype, combine, accumulate = combine, block } = combiner;
  const identity = pool.constant(exprType(dtype), combiner.identity);
  if (extents.includes(0)) return partsOf(dtype, () => identity);
  const unrolled = unrolledAxes(extents);
  const looped = otherAxes(extents.length, unrolled);
  const inside = (outer: Index): Element => {
    if (outer.length === looped.length) {
      return positions(pick(extents, unrolled))
        .map((rest) =>
          term(place([...outer, ...rest.map((i) => pool.index(i))], [...looped, ...unrolled])),
        )
        .reduce((a, b) => join(combiner, a, b));
    }
    const loop = pool.reductionLoop([...around, ...outer], extents[looped[outer.length]]);
    const monoid = { identity, combine, block: block && loop.extent > block ? block : undefined };
    return inside([...outer, loop.index]).map(
      (part) => fold(loop, [identity], ([total]) => [accumulate(total, part)], monoid)[0],
    );
  };
  return inside([]);
}

/** Folds over `extents` in row-major order. */
export function foldOver(
  pool: Pool,
  around: Index,
  extents: Shape,
  first: readonly Element[],
  step: (state: readonly Element[], inner: Index) => readonly Element[],
): readonly Element[] {
  const count = elementCount(extents);
  if (count === 0) return first;
  if (unrolledAxes(extents).length === extents.length) {
    return positions(extents).reduce(
      (state, inner) =>
        step(
          state,
          inner.map((i) => pool.index(i)),
        ),
      first,
    );
  }
  const loop = pool.reductionLoop(around, count);
  const inner = unflatten(loop.index, extents);
  return regroup(
    first,
    fold(loop, first.flat(), (state) => step(regroup(first, state), inner).flat()),
  );
}

/** Undoes `model.flat()`. */
function regroup(model: readonly Element[], parts: readonly Expr[]): Element[] {
  let next = 0;
  return model.map((element) => element.map(() => parts[next++]));
}

export interface Terms {
  readonly inputs: readonly Node[];
  readonly extents: Shape;
  readonly cost: number;
  readonly term: (index: Index, inner: Index, reader: Reader) => Element;
}

/** A node each of whose elements combines its terms. */
export function combined(graph: Graph, type: NodeType, combiner: Combiner, terms: Terms): Node {
  const { inputs, extents, cost, term } = terms;
  const count = elementCount(extents);
  const whole = (shape: Shape, sizes: Shape, at: Terms["term"]): Node =>
    graph.node(
      { dtype: type.dtype, shape },
      {
        inputs,
        cost,
        reads: elementCount(sizes),
        at: (index, r) =>
          combineOver(r.pool, index, sizes, combiner, (inner) => at(index, inner, r)),
      },
    );
  if (elementCount(type.shape) > SPLIT.results || count < 4 * SPLIT.terms)
    return whole(type.shape, extents, term);

  const axis = Math.max(
    extents.findIndex((extent) => extent > SHORT_SUM),
    0,
  );
  const length = Math.ceil(SPLIT.terms / (count / extents[axis]));
  const pieces = Math.floor(extents[axis] / length);
  const partial = stored(
    whole([pieces, ...type.shape], extents.with(axis, length), ([piece, ...index], inner, r) =>
      term(index, inner.with(axis, plus(piece, inner[axis], length)), r),
    ),
  );
  const rest = whole(type.shape, extents.with(axis, extents[axis] % length), (index, inner, r) =>
    term(index, inner.with(axis, scaled(inner[axis], 1, pieces * length)), r),
  );
  return graph.node(type, {
    inputs: [partial, rest],
    cost: 1,
    reads: pieces,
    at: (index, r) =>
      join(
        combiner,
        combineOver(r.pool, index, [pieces], combiner, ([piece]) =>
          r.read(partial, [piece, ...index]),
        ),
        r.read(rest, index),
      ),
  });
}
