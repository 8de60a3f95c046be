import { isComplex, isFloat } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import type { Rule, Rules } from "./outline.ts";
import { choice, number, refuse, word } from "./settings.ts";

// Each is written so that its derivative is right too, at 0 and where the other branch overflows.

type B = SizedBuilder;

/** In an integer type, the constants of these functions would be cut short. */
const unary =
  (apply: (b: B, x: Value, op: Op) => Value): Rule =>
  ({ b, op, take }) => {
    const [x] = take(1);
    const { dtype } = tensorOf(x);
    if (!isFloat(dtype) && !isComplex(dtype)) refuse(op, `takes floats, but has ${dtype}`);
    return [apply(b, x, op)];
  };

function gelu(b: B, x: Value, op: Op): Value {
  const name = word(op, "approximation") ? "approximation" : "gelu_approximation";
  if (choice(op, name, ["NONE", "TANH", "SIGMOID"]) === "NONE")
    return b.times(b.times(x, 0.5), b.math("erfc", b.times(x, -Math.SQRT1_2)));
  // The two approximations are one function, since 1 + tanh(t) = 2 logistic(2t).
  const cubic = b.times(x, b.plus(b.times(b.times(x, x), 0.044715), 1));
  return b.times(x, b.math("logistic", b.times(cubic, Math.sqrt(8 / Math.PI))));
}

function elu(b: B, x: Value, alpha: number, width = 1): Value {
  const isPositive = b.compare("GT", x, 0);
  const tail = b.math("exponential_minus_one", b.over(b.select(isPositive, 0, x), width));
  return b.select(isPositive, x, b.times(tail, alpha));
}

function softplus(b: B, x: Value): Value {
  const isPositive = b.compare("GT", x, 0);
  const small = b.math("exponential", b.select(isPositive, b.math("negate", x), x));
  return b.plus(b.select(isPositive, x, 0), b.math("log_plus_one", small));
}

function gamma(b: B, x: Value): Value {
  const size = b.math("exponential", b.math("lgamma", x));
  const floor = b.math("floor", x);
  const isOdd = b.compare("EQ", b.math("remainder", floor, 2), -1);
  const isPole = b.math("and", b.compare("LT", x, 0), b.compare("EQ", x, floor));
  return b.select(isPole, NaN, b.select(isOdd, b.math("negate", size), size));
}

export function hypot(b: B, x: Value, y: Value): Value {
  const greater = b.math("maximum", b.math("abs", x), b.math("abs", y));
  const isUsable = b.math("and", b.math("is_finite", greater), b.compare("GT", greater, 0));
  const scale = b.select(isUsable, greater, 1);
  const [p, q] = [x, y].map((value) => b.over(value, scale));
  return b.times(scale, b.math("sqrt", b.plus(b.times(p, p), b.times(q, q))));
}

/** Below this, the series that follow are exact in f64, and the closed forms cancel. */
const SERIES_BELOW = 0.2;
const SINC = [1, -1 / 6, 1 / 120, -1 / 5040, 1 / 362880, -1 / 39916800, 1 / 6227020800];

/** sin(πx) / (πx), or its derivative. */
function sinc(b: B, x: Value, isDerivative: boolean): Value {
  const angle = b.times(x, Math.PI);
  const isSmall = b.compare("LT", b.math("abs", angle), SERIES_BELOW);
  const [near, far] = [b.select(isSmall, angle, 0), b.select(isSmall, 1, angle)];
  const terms = isDerivative ? SINC.map((term, k) => 2 * k * term).slice(1) : SINC;
  const square = b.times(near, near);
  const series = terms.reduceRight<Value>(
    (sum, term) => b.plus(b.times(sum, square), term),
    b.fill(x, 0),
  );
  const ratio = b.over(b.math("sine", far), far);
  if (!isDerivative) return b.select(isSmall, series, ratio);
  const closed = b.over(b.minus(b.math("cosine", far), ratio), far);
  return b.times(b.select(isSmall, b.times(series, near), closed), Math.PI);
}

const MATH: Rules = {
  relu: ({ b, take }) => take(1).map((x) => b.select(b.compare("LE", x, 0), 0, x)),
  gelu: unary(gelu),
  softplus: unary(softplus),
  elu: unary((b, x, op) => elu(b, x, number(op, "alpha"))),
  celu: unary((b, x, op) => elu(b, x, number(op, "alpha"), number(op, "alpha"))),
  selu: unary((b, x) => b.times(elu(b, x, 1.6732632423543772), 1.0507009873554805)),
  lgamma: unary((b, x) => b.math("lgamma", x)),
  tgamma: unary(gamma),
  sinc: unary((b, x) => sinc(b, x, false)),
  cosc: unary((b, x) => sinc(b, x, true)),
  hypot: ({ b, take }) => [hypot(b, take(2)[0], take(2)[1])],
  fmuladd({ b, take }) {
    const [x, y, z] = take(3);
    return [b.plus(b.times(x, y), z)];
  },
};

/** Earlier releases say `ml` for `math`. */
export const REACTANT_MATH: Rules = Object.fromEntries(
  Object.entries(MATH).flatMap(([name, rule]) => [
    [`enzymexla.math.${name}`, rule],
    [`enzymexla.ml.${name}`, rule],
  ]),
);
