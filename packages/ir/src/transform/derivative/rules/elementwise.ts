import { isComplex } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import type { Dim } from "../../../dims/dim.ts";
import type { RuleTable } from "../../../ops/rules.ts";
import { orZero, refuse, type Site, strongProduct, type Tangents, total, type V } from "../site.ts";

/** The derivative, from the operand and the result. */
type Slope = (b: SizedBuilder, x: V, y: V) => V;

const slope =
  (of: Slope) =>
  ({ b, x, y, t }: Site) =>
    b.times(t[0]!, of(b, x[0], y[0]));

/** For a slope that is infinite where the function is finite, as sqrt's is at 0. */
const steep =
  (of: Slope) =>
  ({ b, x, y, t }: Site) =>
    strongProduct(b, t[0]!, of(b, x[0], y[0]));

/** Cotangents that have passed one of these may be infinite. */
export const STEEP = /^(?:stablehlo\.(?:sqrt|cbrt|power)|chlo\.(?:acosh?|asin))$/;

const square = (b: SizedBuilder, x: V) => b.times(x, x);
/** 1 - x², without cancellation near ±1. */
const gap = (b: SizedBuilder, x: V) => b.times(b.minus(1, x), b.plus(1, x));
const gauss = (b: SizedBuilder, x: V) => b.math("exponential", b.math("negate", square(b, x)));
const ERF_SLOPE = 2 / Math.sqrt(Math.PI);

/** As in JAX, a tie gives each side half. */
const extreme =
  (direction: "GT" | "LT") =>
  ({ b, op, x, t }: Site) => {
    if (isComplex(x[0].type.dtype)) refuse(op, "of complex numbers has no derivative");
    const share = (own: number) =>
      t[own] &&
      b.select(
        b.compare(direction, x[own], x[1 - own]),
        t[own],
        b.select(b.compare("EQ", x[0], x[1]), b.times(t[own], 0.5), 0),
      );
    return total(b, share(0), share(1));
  };

/** Re(conj(z) t) / |z|: how fast the magnitude grows. */
function radial(b: SizedBuilder, z: V, t: V): V {
  const size = b.math("abs", z);
  const safe = b.select(b.compare("EQ", size, 0), 1, size);
  const part = (name: "real" | "imag") => b.times(b.math(name, t), b.over(b.math(name, z), safe));
  return b.plus(part("real"), part("imag"));
}

const PERRON_TERMS = 64;

/** I₁' = I₂ + I₁/x, with I₂/I₁ from Perron's continued fraction, which converges for every x. */
function besselSlope(b: SizedBuilder, x: V, y: V): V {
  const size = b.math("abs", x);
  const [tail] = b.repeat(PERRON_TERMS, [b.fill(x, 0)], (c, i, [below]) => {
    const k = c.convert(c.minus(PERRON_TERMS, i), x.type.dtype);
    const denominator = c.minus(c.plus(c.plus(k, 4), c.times(size, 2)), below);
    return [c.over(c.times(c.plus(c.times(k, 2), 3), size), denominator)];
  });
  const ratio = b.over(size, b.minus(b.plus(size, 4), tail));
  const isZero = b.compare("EQ", x, 0);
  const quotient = b.select(isZero, 0.5, b.over(y, b.select(isZero, 1, x)));
  return b.plus(b.times(b.math("abs", y), b.minus(ratio, 1)), quotient);
}

/** For a function whose first operand has no derivative in closed form. */
const bySecond =
  (of: (b: SizedBuilder, first: V, x: V) => V) =>
  ({ b, op, x, t }: Site) =>
    t[0] ? refuse(op, "has no derivative by its first operand") : b.times(t[1]!, of(b, x[0], x[1]));

export const ELEMENTWISE = {
  "stablehlo.divide": ({ b, x, y, t }) =>
    b.over(total(b, t[0], t[1] && b.math("negate", b.times(t[1], y[0])))!, x[1]),
  "stablehlo.remainder": ({ b, x, y, t }) =>
    total(
      b,
      t[0],
      t[1] && b.times(t[1], b.math("round_nearest_even", b.over(b.minus(y[0], x[0]), x[1]))),
    ),
  "stablehlo.maximum": extreme("GT"),
  "stablehlo.minimum": extreme("LT"),
  "stablehlo.clamp"({ b, x: [low, x, high], t }) {
    const where = (tangent: V | undefined, p: V, q: V, r: V, s: V) =>
      tangent &&
      b.select(
        b.broadcast(b.math("and", b.compare("LT", p, q), b.compare("LT", r, s)), x.dims),
        tangent,
        0,
      );
    return total(
      b,
      where(t[0], x, low, low, high),
      where(t[1], low, x, x, high),
      where(t[2], high, b.math("maximum", x, low), high, b.math("maximum", x, low)),
    );
  },
  "stablehlo.power"({ b, x: [x, n], y: [y], t }) {
    const base = () =>
      b.select(b.compare("EQ", n, 0), 0, b.times(n, b.math("power", x, b.minus(n, 1))));
    const exponent = () => b.times(y, b.math("log", b.select(b.compare("EQ", x, 0), 1, x)));
    return total(
      b,
      t[0] && strongProduct(b, t[0], base()),
      t[1] && strongProduct(b, t[1], exponent()),
    );
  },
  "stablehlo.atan2"({ b, x: [p, q], t }) {
    const size = b.plus(square(b, p), square(b, q));
    return total(
      b,
      t[0] && b.times(t[0], b.over(q, size)),
      t[1] && b.times(t[1], b.over(b.math("negate", p), size)),
    );
  },
  "stablehlo.abs": ({ b, x: [x], t: [t] }) =>
    isComplex(x.type.dtype)
      ? radial(b, x, t!)
      : b.select(b.compare("GE", x, 0), t!, b.math("negate", t!)),
  // A real sign is never active.
  "stablehlo.sign"({ b, x: [z], y: [y], t: [t] }) {
    const [growth, size] = [radial(b, z, t!), b.math("abs", z)].map((part) =>
      b.convert(part, z.type.dtype),
    );
    return b.over(b.minus(t!, b.times(growth, y)), size);
  },
  "stablehlo.sqrt": steep((b, _, y) => b.over(0.5, y)),
  "stablehlo.cbrt": steep((b, _, y) => b.over(1 / 3, square(b, y))),
  "stablehlo.rsqrt": slope((b, _, y) => b.times(b.times(y, -0.5), square(b, y))),
  "stablehlo.exponential": slope((_b, _x, y) => y),
  "stablehlo.exponential_minus_one": slope((b, x) => b.math("exponential", x)),
  "stablehlo.log": ({ b, x, t }) => b.over(t[0]!, x[0]),
  "stablehlo.log_plus_one": ({ b, x, t }) => b.over(t[0]!, b.plus(x[0], 1)),
  "stablehlo.logistic": slope((b, _, y) => b.times(y, b.minus(1, y))),
  "stablehlo.sine": slope((b, x) => b.math("cosine", x)),
  "stablehlo.cosine": slope((b, x) => b.math("negate", b.math("sine", x))),
  "stablehlo.tan": slope((b, _, y) => b.plus(1, square(b, y))),
  "stablehlo.tanh": slope((b, _, y) => gap(b, y)),
  "chlo.asin": steep((b, x) => b.math("rsqrt", gap(b, x))),
  "chlo.acos": steep((b, x) => b.math("negate", b.math("rsqrt", gap(b, x)))),
  "chlo.atan": ({ b, x, t }) => b.over(t[0]!, b.plus(1, square(b, x[0]))),
  "chlo.sinh": slope((b, x) => b.math("cosh", x)),
  "chlo.cosh": slope((b, x) => b.math("sinh", x)),
  "chlo.asinh": ({ b, y, t }) => b.over(t[0]!, b.math("cosh", y[0])),
  // Two roots, since one of the product would take the wrong branch left of the imaginary axis.
  "chlo.acosh": steep((b, x) =>
    b.times(b.math("rsqrt", b.minus(x, 1)), b.math("rsqrt", b.plus(x, 1))),
  ),
  "chlo.atanh": ({ b, x, t }) => b.over(t[0]!, gap(b, x[0])),
  "chlo.erf": slope((b, x) => b.times(gauss(b, x), ERF_SLOPE)),
  "chlo.erfc": slope((b, x) => b.times(gauss(b, x), -ERF_SLOPE)),
  "chlo.erf_inv": slope((b, _, y) => b.over(b.math("exponential", square(b, y)), ERF_SLOPE)),
  "chlo.lgamma": slope((b, x) => b.math("digamma", x)),
  "chlo.digamma": slope((b, x) => b.math("polygamma", 1, x)),
  "chlo.polygamma": bySecond((b, n, x) => b.math("polygamma", b.plus(n, 1), x)),
  "chlo.zeta": bySecond((b, s, q) => b.times(b.math("negate", s), b.math("zeta", b.plus(s, 1), q))),
  "chlo.bessel_i1e": slope(besselSlope),
  "chlo.next_after": ({ b, x, t }) => orZero(b, t[0], x[0]),
} satisfies Partial<RuleTable<Site, Tangents, Dim>>;
