// The reflectors of dense/householder.ts, as straight code.
import { range } from "../../graph/node.ts";
import { PRECISION, type Real, Scalar, sum } from "../scalar.ts";

type Column<R extends Real<R>> = Scalar<R>[];

/** Turns x, from row k on, into (beta, v[1:]), and gives tau. `signOf` is 1 or -1 by the sign bit. */
export function makeReflector<R extends Real<R>>(
  x: Column<R>,
  k: number,
  signOf: (value: R) => R,
): Scalar<R> {
  const given = x.slice(k);
  const { re, im } = given[0];
  const [zero, one] = [re.like(0), re.like(1)];
  const strays = [...(im ? [im] : []), ...given.slice(1).flatMap((each) => each.parts)];
  if (strays.length === 0) return new Scalar(zero);
  const stray = strays.map((part) => part.unary("abs")).reduce((a, b) => a.add(b));
  const { safe, step } = PRECISION[re.type.slice(0, 3)];
  const size = stray.add(re.unary("abs"));
  const [tiny, modest] = [size.lt(1 / safe), size.lt(safe)];
  const factor = tiny.select(re.like(step), modest.select(one, re.like(1 / step)));
  const [alpha, ...tail] = given.map((each) => each.times(factor));
  const length = sum([alpha, ...tail].map((each) => new Scalar(each.squaredNorm()))).re.unary(
    "sqrt",
  );
  const beta = new Scalar(length.mul(signOf(re)).unary("neg"));
  const inverse = new Scalar(one).div(alpha.sub(beta));
  const made = [beta.div(new Scalar(factor)), ...tail.map((each) => each.mul(inverse))];
  const isDone = stray.eq(0);
  made.forEach((each, i) => (x[k + i] = each.unless(isDone, given[i])));
  return beta.sub(alpha).div(beta).unless(isDone, new Scalar(zero));
}

/** y, from row k on, is reflected by the reflector that starts there in v. */
export function reflect<R extends Real<R>>(
  v: Column<R>,
  k: number,
  tau: Scalar<R>,
  y: Column<R>,
): void {
  const below = range(v.length - k - 1, k + 1);
  const dot = sum([y[k], ...below.map((i) => v[i].conj().mul(y[i]))]);
  // The identity must not spread a NaN or an infinity.
  const step = dot.mul(tau).unless(tau.isZero(), new Scalar(tau.re.like(0)));
  y[k] = y[k].sub(step);
  for (const i of below) y[i] = y[i].sub(v[i].mul(step));
}

/** The columns become R and the reflectors of Q. Gives the taus. */
export function qr<R extends Real<R>>(columns: Column<R>[], signOf: (value: R) => R): Column<R> {
  return range(Math.min(columns.length, columns[0].length)).map((k) => {
    const tau = makeReflector(columns[k], k, signOf);
    for (const column of columns.slice(k + 1)) reflect(columns[k], k, tau.conj(), column);
    return tau;
  });
}

/** y becomes Q y or Q^H y. */
export function applyReflectors<R extends Real<R>>(
  columns: readonly Column<R>[],
  taus: Column<R>,
  y: Column<R>,
  adjoint: boolean,
): Column<R> {
  for (const k of adjoint ? range(taus.length) : range(taus.length).reverse())
    reflect(columns[k], k, adjoint ? taus[k].conj() : taus[k], y);
  return y;
}
