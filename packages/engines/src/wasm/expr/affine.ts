// Index arithmetic in a normal form, so that slices and reshapes cancel, bounds are known and
// the stride of a load can be read off.
import type { Expr, Loop, Pool } from "./expr.ts";

export type Index = readonly Expr[];
export type Term = readonly [Expr, number];

/** The `data` of an "affine" expression: the sum of `args[i] * factors[i]` and `offset`. */
interface Affine {
  readonly factors: readonly number[];
  readonly offset: number;
}

export function termsOf(expr: Expr): { terms: Term[]; offset: number } {
  if (expr.value !== undefined) return { terms: [], offset: Number(expr.value) };
  if (expr.op !== "affine") return { terms: [[expr, 1]], offset: 0 };
  const { factors, offset } = expr.data as Affine;
  return { terms: expr.args.map((arg, i) => [arg, factors[i]]), offset };
}

/** Terms come out outermost first, so that every partial sum can leave the inner loops. */
export function linear(pool: Pool, parts: readonly Term[], offset = 0): Expr {
  if (parts.length === 1 && parts[0][1] === 1 && offset === 0) return parts[0][0];
  const sums = new Map<Expr, number>();
  for (const [part, scale] of parts) {
    const inner = termsOf(part);
    offset += inner.offset * scale;
    for (const [term, factor] of inner.terms)
      sums.set(term, (sums.get(term) ?? 0) + factor * scale);
  }
  const args = [...sums.keys()].filter((term) => sums.get(term) !== 0);
  if (args.length === 0) return pool.index(offset);
  args.sort((a, b) => (a.loop?.depth ?? -1) - (b.loop?.depth ?? -1) || a.id - b.id);
  const factors = args.map((term) => sums.get(term)!);
  if (args.length === 1 && factors[0] === 1 && offset === 0) return args[0];
  let [min, max] = [offset, offset];
  args.forEach((term, i) => {
    min += factors[i] * (factors[i] > 0 ? term.min : term.max);
    max += factors[i] * (factors[i] > 0 ? term.max : term.min);
  });
  const data: Affine = { factors, offset };
  return pool.intern("affine", "i32", args, `${factors.join()}+${offset}`, data).narrow(min, max);
}

export function scaled(index: Expr, factor: number, offset = 0): Expr {
  return factor === 1 && offset === 0 ? index : linear(index.pool, [[index, factor]], offset);
}

/** `a * factor + b`. */
export function plus(a: Expr, b: Expr, factor = 1): Expr {
  return linear(a.pool, [
    [a, factor],
    [b, 1],
  ]);
}

export function dot(pool: Pool, index: Index, strides: readonly number[], offset = 0): Expr {
  const parts = index.map((part, axis): Term => [part, strides[axis]]);
  return linear(pool, parts, offset);
}

/**
 * Of an index that is never negative. The remainder is kept as `index - divisor * quotient`,
 * so that putting the two together again gives back `index`.
 */
export function divMod(index: Expr, divisor: number): [Expr, Expr] {
  const { pool } = index;
  const { terms, offset } = termsOf(index);
  const whole = terms.filter(([, factor]) => factor % divisor === 0);
  const others = terms.filter(([, factor]) => factor % divisor !== 0);
  const rest = linear(pool, others, offset);
  const least = Math.floor(rest.min / divisor);
  const exact = whole.map(([term, factor]): Term => [term, factor / divisor]);
  const quotient =
    Number.isFinite(least) && least === Math.floor(rest.max / divisor)
      ? linear(pool, exact, least)
      : pool
          .intern("quotient", "i32", [index], `${divisor}`, divisor)
          .narrow(Math.floor(Math.max(index.min, 0) / divisor), Math.floor(index.max / divisor));
  return [quotient, plus(quotient, index, -divisor).narrow(0, divisor - 1)];
}

/** The row-major position `flat` as an index into `shape`. */
export function unflatten(flat: Expr, shape: readonly number[]): Expr[] {
  const index = shape.map(() => flat);
  for (let axis = shape.length - 1; axis > 0; axis--) {
    [index[axis - 1], index[axis]] = divMod(index[axis], shape[axis]);
  }
  return index;
}

export function clampIndex(index: Expr, min: number, max: number): Expr {
  if (min === max || index.max <= min) return index.pool.index(min);
  if (index.min >= max) return index.pool.index(max);
  const raised = index.min < min ? index.binary("max_s", min).narrow(min, index.max) : index;
  return raised.max > max ? raised.binary("min_s", max).narrow(raised.min, max) : raised;
}

/** Whether `index < limit`. If its bounds leave that open, a kernel may split its loop there. */
export function below(index: Expr, limit: number): Expr {
  const { pool } = index;
  if (index.max < limit || index.min >= limit) return pool.constant("bool", +(index.max < limit));
  return pool.intern("lt_s", "bool", [index, pool.index(limit)], "seam", "seam");
}

/** The loop and the trip at which a test made by `below` changes its answer. */
export function seamOf(test: Expr): { loop: Loop; trip: number } | undefined {
  if (test.data !== "seam") return undefined;
  const { terms, offset } = termsOf(test.args[0]);
  if (terms.length !== 1 || terms[0][0].op !== "index") return undefined;
  const [[{ loop }, factor]] = terms;
  const crossing = (Number(test.args[1].value) - offset) / factor;
  return { loop: loop!, trip: factor > 0 ? Math.ceil(crossing) : Math.floor(crossing) + 1 };
}

/** How far `index` moves with each trip of `loop`, if that is constant. */
export function strideOf(index: Expr, loop: Loop): number | undefined {
  let stride = 0;
  for (const [term, factor] of termsOf(index).terms) {
    if (term === loop.index) stride = factor;
    else if (term.variesWith(loop)) return undefined;
  }
  return stride;
}
