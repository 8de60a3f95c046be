import { realPart } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import type { Value } from "../../core/module.ts";
import { axesOf, type SizedValue } from "../../core/sized.ts";
import { subtract } from "../../dims/arithmetic.ts";
import { matrix } from "./matrices.ts";
import type { Rule } from "./outline.ts";
import { refuse } from "./settings.ts";

// LAPACK's xLAGTF and xLAGTS: elimination with scaled row pivoting, where a pivot that would
// overflow the solution is moved away from 0. Every value has a lane for each right-hand side.

type B = SizedBuilder;
type V = SizedValue;

const FORMATS = {
  f32: { epsilon: 2 ** -23, least: 2 ** -126 },
  f64: { epsilon: 2 ** -52, least: 2 ** -1022 },
};

const abs = (b: B, x: Value) => b.math("abs", x);
const total = (b: B, ...parts: Value[]) =>
  parts.map((x) => abs(b, x)).reduce((p, q) => b.plus(p, q));
const greatest = (b: B, ...parts: Value[]) =>
  parts.map((x) => abs(b, x)).reduce((p, q) => b.math("maximum", p, q));

/** U's three diagonals and the right-hand sides, row by row, and U's greatest element. */
function eliminated(b: B, [dl, d, du, rhs]: readonly V[]): readonly V[] {
  const last = subtract(d.dims[0], 1);
  const first = [d, du, rhs].map((x) => b.row(x, b.size(0)));
  const empty = b.fill(d, 0);
  const start = [...first, total(b, first[0], first[1]), greatest(b, first[0], first[1])];
  const [u0, , x, , most, ...rows] = b.repeat(
    last,
    [...start, empty, empty, empty, empty],
    (c, k, [p0, p1, px, scale, sofar, ...done]) => {
      const [q0, q1, q2, qx] = [dl, d, du, rhs].map((all) => c.row(all, c.plus(k, 1)));
      const nextScale = total(c, q0, q1, q2);
      const share = c.select(c.compare("EQ", p0, 0), 0, c.over(abs(c, p0), scale));
      const isZero = c.compare("EQ", q0, 0);
      const stays = c.math("or", isZero, c.compare("LE", c.over(abs(c, q0), nextScale), share));
      const [old, next] = [
        [p0, p1, c.fill(p0, 0), px],
        [q0, q1, q2, qx],
      ];
      const pivot = old.map((value, i) => c.select(stays, value, next[i]));
      const other = old.map((value, i) => c.select(stays, next[i], value));
      const factor = c.select(isZero, 0, c.over(other[0], pivot[0]));
      const rest = [1, 2, 3].map((i) => c.minus(other[i], c.times(factor, pivot[i])));
      // jaxlib leaves the last but one row out of the greatest element.
      const counts = c.compare("LT", c.plus(k, 1), c.size(last));
      return [
        ...rest,
        c.select(stays, nextScale, total(c, rest[0], rest[1])),
        c.select(counts, greatest(c, sofar, ...pivot.slice(0, 3)), sofar),
        ...pivot.map((row, i) => c.withRow(done[i], k, row)),
      ];
    },
  );
  const end = b.size(last);
  const [main, second, third, sides] = rows;
  return [b.withRow(main, end, u0), second, third, b.withRow(sides, end, x), greatest(b, most, u0)];
}

function perturbed(b: B, pivot: V, side: V, nudge: V, least: number): V {
  const widest = b.broadcast(
    b.reduce(abs(b, side), 0, [side.dims.length - 1], "maximum"),
    side.dims,
  );
  const isTiny = (c: B, p: V) => {
    const size = abs(c, p);
    const overflows = c.math(
      "and",
      c.compare("LT", size, 1),
      c.compare("GT", c.times(widest, least), size),
    );
    return c.math("or", c.compare("EQ", size, 0), overflows);
  };
  const isNegative = b.compare("LT", b.over(1, b.math("real", pivot)), 0);
  const step = b.convert(b.select(isNegative, b.math("negate", nudge), nudge), pivot.type.dtype);
  return b.loop(
    [pivot, step],
    (c, [p]) => c.reduce(isTiny(c, p), 0, axesOf(p), "or"),
    (c, [p, by]) => [c.select(isTiny(c, p), c.plus(p, by), p), c.times(by, 2)],
  )[0];
}

export const perturbedSolve: Rule = (site) => {
  const { b, op } = site;
  const [dl, d, du, rhs] = site.take(4);
  const { dims, type } = matrix(site, rhs);
  const real = realPart(type.dtype);
  if (real !== "f32" && real !== "f64") refuse(op, "takes f32, f64 or complex numbers");
  if (dims.includes(0)) return [rhs];
  const { epsilon, least } = FORMATS[real];
  const axis = dims.length - 2;
  const corner = b.padAxis(b.padAxis(du, -1, 0, -1), -1, 0, 1);
  const byRow = [dl, d, corner, rhs].map((x) => b.moveAxis(b.broadcast(x, dims), axis, 0));
  const [main, second, third, sides, most] = eliminated(b, byRow);
  const nudge = b.math("maximum", b.times(most, epsilon), least);
  const zero = b.splat(type.dtype, most.dims, 0);
  const [solution] = b.repeat(dims[axis], [sides, zero, zero], (c, i, [all, x1, x2]) => {
    const k = c.minus(c.size(subtract(dims[axis], 1)), i);
    const [u0, u1, u2, given] = [main, second, third, all].map((x) => c.row(x, k));
    const side = c.minus(c.minus(given, c.times(u1, x1)), c.times(u2, x2));
    const x = c.over(side, perturbed(c, u0, side, nudge, least));
    return [c.withRow(all, k, x), x, x1];
  });
  return [b.moveAxis(solution, 0, axis)];
};
