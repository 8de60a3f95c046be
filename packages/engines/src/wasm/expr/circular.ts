// Sines, cosines and their inverses, in f64.
import type { Expr } from "./expr.ts";
import {
  abs,
  byType,
  hostMath,
  inDoubles,
  narrowTo,
  nearestInteger,
  polynomial,
  signBit,
  widen,
  withSignOf,
} from "./math.ts";

/** π/2 in parts of 33 bits, whose products with a quotient below 2^20 are exact. */
const HALF_PI = [
  1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32,
];

/** (sin(r) / r - 1) / r² in r², on |r| ≤ π/4. */
const SINE = {
  f32: [-0.16666666663832763, 0.008333331865959415, -0.00019840082012765537, 2.7249314054698804e-6],
  f64: [
    -0.16666666666666666, 0.008333333333330925, -0.00019841269836722418, 2.755731608381636e-6,
    -2.5051127944014188e-8, 1.5917848524808262e-10,
  ],
};

/** (cos(r) - 1 + r² / 2) / r⁴, likewise. */
const COSINE = {
  f32: [0.04166666464745738, -0.00138883006969039, 2.45474372101932e-5],
  f64: [
    0.041666666666666664, -0.0013888888888887382, 2.480158729874307e-5, -2.7557317260008837e-7,
    2.0876143827993133e-9, -1.1382456778061306e-11,
  ],
};

/** (atan(t) / t - 1) / t² in t², on |t| ≤ 1/2. */
const ARCTANGENT = [
  -0.3333333333333333, 0.19999999999999488, -0.14285714285599188, 0.11111111100917376,
  -0.09090908620322523, 0.07692294712540285, -0.06666435677235948, 0.05879578429582425,
  -0.05240099507994713, 0.04628024868570153, -0.03806653672057366, 0.025006503566489507,
  -0.009215792047089858,
];

/** What `Math.PI / 4` lacks. */
const QUARTER_PI_TAIL = 3.061616997868383e-17;

/** The sine and cosine of what is left of x after `quadrant` right angles. */
function reduceAngle(given: Expr): { quadrant: Expr; sine: Expr; cosine: Expr } {
  const x = widen(given);
  const [whole, quadrant] = nearestInteger(x, 2 / Math.PI);
  const less = (part: number, from: Expr): Expr => whole.fma(-HALF_PI[part], from);
  const first = less(0, x);
  const second = less(1, first);
  const r = less(2, second);
  const z = r.mul(r);
  const [odd, even] = [SINE, COSINE].map((terms) => polynomial(z, byType(given, terms)));
  const lead = z.fma(-0.5, 1);
  if (given.type === "f32")
    return { quadrant, sine: r.mul(z).fma(odd, r), cosine: z.mul(z).fma(even, lead) };
  // A difference that cancels is exact, so each rounding error takes only two steps.
  const tail = less(3, less(1, first.sub(second)).add(less(2, second.sub(r))));
  const lost = z.fma(-0.5, r.like(1).sub(lead));
  return {
    quadrant,
    sine: r.add(r.mul(z).fma(odd, tail.mul(lead))),
    cosine: lead.add(z.mul(z).fma(even, r.neg().fma(tail, lost))),
  };
}

/** Past 2^20 the quotient is too long for the parts of π/2. */
function unlessHuge(name: string, given: Expr, usual: Expr): Expr {
  const x = widen(given);
  return narrowTo(
    given.type,
    abs(x)
      .gt(2 ** 20)
      .rarely(hostMath(name, x), usual),
  );
}

/** sin(x + turns π/2). */
function shiftedSine(x: Expr, turns: 0 | 1): Expr {
  const { quadrant, sine, cosine } = reduceAngle(x);
  const isEven = quadrant.and(1).eq(0);
  const magnitude = turns ? isEven.select(cosine, sine) : isEven.select(sine, cosine);
  return magnitude.reinterpret().xor(quadrant.add(turns).and(2).binary("shl", 62)).reinterpret();
}

const keepingZero = (x: Expr, y: Expr): Expr => widen(x).eq(0).select(widen(x), y);

export const sin = (x: Expr): Expr =>
  unlessHuge("stablehlo.sine", x, keepingZero(x, shiftedSine(x, 0)));
export const cos = (x: Expr): Expr => unlessHuge("stablehlo.cosine", x, shiftedSine(x, 1));
export const tan = (x: Expr): Expr =>
  unlessHuge("stablehlo.tan", x, keepingZero(x, shiftedSine(x, 0).div(shiftedSine(x, 1))));

/** For arguments that are not both infinite, and whose sum does not overflow. */
function angleOf(y: Expr, x: Expr): Expr {
  const [a, b] = [abs(y), abs(x)];
  const steep = b.lt(a);
  const [near, far] = [steep.select(b, a), steep.select(a, b)];
  // The angle is some eighths of a turn, plus or minus atan(t).
  const diagonal = far.lt(near.add(near));
  const divisor = diagonal.select(far.add(near), far.binary("pmax", Number.MIN_VALUE));
  const t = diagonal.select(near.sub(far), near).div(divisor);
  const inQuadrant = diagonal.select(1, steep.select(x.like(2), 0));
  const backward = x.reinterpret().lt(0);
  const eighths = backward.select(x.like(4).sub(inQuadrant), inQuadrant);
  const signed = steep.select(t.neg(), t).reinterpret().xor(signBit(x)).reinterpret();
  const z = t.mul(t);
  const small = signed.mul(z).fma(polynomial(z, ARCTANGENT), eighths.mul(QUARTER_PI_TAIL));
  return withSignOf(eighths.fma(Math.PI / 4, signed.add(small)), y);
}

export const atan2 = inDoubles((y, x) =>
  abs(x)
    .add(abs(y))
    .eq(Infinity)
    .rarely(hostMath("stablehlo.atan2", y, x), angleOf(y, x)),
);

/** √(1 - x²). */
const complement = (x: Expr): Expr => x.like(1).sub(x).mul(x.add(1)).unary("sqrt");

export const atan = inDoubles((x) => angleOf(x, x.like(1)));
export const asin = inDoubles((x) => angleOf(x, complement(x)));
export const acos = inDoubles((x) => angleOf(complement(x), x));
