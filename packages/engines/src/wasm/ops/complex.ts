// Complex functions of ordinary arguments, in f64. Overflow, infinities and NaNs go to the host's.
import { atan2, cos, sin } from "../expr/circular.ts";
import * as real from "../expr/exponential.ts";
import type { Expr } from "../expr/expr.ts";
import { HOST_FUNCTIONS } from "../expr/host.ts";
import {
  abs,
  hostMath,
  hypot,
  isExtreme,
  narrowTo,
  twoProduct,
  twoSum,
  widen,
  withSignOf,
} from "../expr/math.ts";
import type { Element } from "../graph/node.ts";

type Complex = (x: Element, y: Element) => Element;
/** A value, and whether it may be wrong. */
type Attempt = (x: Element, y: Element) => readonly [value: Element, doubtful: Expr];

export function complexProduct([a, b]: Element, [c, d]: Element): Element {
  return [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
}

const sizeOf = ([re, im]: Element): Expr => abs(re).add(abs(im));
const normOf = ([re, im]: Element): Expr => re.mul(re).add(im.mul(im)).unary("sqrt");
const isUnlike = (z: Element, maxReal: number): Expr =>
  abs(z[0]).lt(maxReal).and(abs(z[1]).lt(Infinity)).not();
const isExtremeOrZero = (z: Element): Expr => isExtreme(sizeOf(z)).or(sizeOf(z).eq(0));

/** Smith's method. */
const divide: Attempt = (x, y) => {
  const turned = abs(y[1]).gt(abs(y[0]));
  const [[a, b], [c, d]] = [x, y].map(([re, im]) => [
    turned.select(im, re),
    turned.select(re.neg(), im),
  ]);
  const ratio = d.div(c);
  const divisor = c.add(d.mul(ratio));
  const parts = [d.eq(0).select(a, a.add(b.mul(ratio))), d.eq(0).select(b, b.sub(a.mul(ratio)))];
  const underflows = ratio.eq(0).and(d.eq(0).not());
  return [
    parts.map((part) => part.div(divisor)),
    isExtreme(sizeOf(x)).or(isExtremeOrZero(y)).or(underflows),
  ];
};

const sqrt: Attempt = (z) => {
  const [re, im] = z;
  const root = abs(re).add(normOf(z)).mul(0.5).unary("sqrt");
  const other = root.eq(0).select(im, im.div(root.add(root)));
  const value = [re.lt(0).select(abs(other), root), re.lt(0).select(withSignOf(root, im), other)];
  return [value, isExtreme(sizeOf(z))];
};

const exp: Attempt = ([re, im]) => {
  const size = real.exp(re);
  const ordinary = re.lt(700).and(abs(im).lt(Infinity));
  return [[size.mul(cos(im)), size.mul(sin(im))], ordinary.not()];
};

/** The squares are kept in twice the precision, since their sum nears 1 on the unit circle. */
const log: Attempt = (z) => {
  const [[x, xError], [y, yError]] = z.map((part) => twoProduct(part, part));
  const [sum, error] = twoSum(x, y);
  const tail = error.add(xError).add(yError).div(sum);
  return [[real.log(sum, tail).mul(0.5), atan2(z[1], z[0])], isExtremeOrZero(z)];
};

/** Small whole powers are taken by squaring, so that i² is exactly -1. */
const pow: Attempt = (x, y) => {
  const [[a, b], [c, d]] = [x, y];
  const count = Number(c.value);
  if (d.value === 0 && Number.isInteger(count) && count >= 1 && count <= 64) {
    let [value, square] = [[a.like(1), a.like(0)] as Element, x];
    for (let bits = count; bits > 0; bits >>= 1) {
      if (bits & 1) value = complexProduct(value, square);
      const [re, im] = square;
      square = [re.sub(im).mul(re.add(im)), re.add(re).mul(im)];
    }
    return [value, isExtreme(sizeOf(value)).or(sizeOf(value).eq(0))];
  }
  const [logarithm, doubtful] = log(x, x);
  const [value, overflows] = exp(complexProduct(y, logarithm), y);
  const exact = d.eq(0).and(c.eq(c.unary("trunc")).or(b.eq(0).and(a.gt(0))));
  return [value, doubtful.or(overflows).or(exact)];
};

const sinh: Attempt = (z) => [
  [real.sinh(z[0]).mul(cos(z[1])), real.cosh(z[0]).mul(sin(z[1]))],
  isUnlike(z, 700),
];
const cosh: Attempt = (z) => [
  [real.cosh(z[0]).mul(cos(z[1])), real.sinh(z[0]).mul(sin(z[1]))],
  isUnlike(z, 700),
];

const tanh: Attempt = (z) => {
  const [s, c] = [real.sinh(z[0]), cos(z[1])];
  const divisor = s.mul(s).add(c.mul(c));
  const imag = z[1].eq(0).select(z[1], sin(z[1]).mul(c));
  return [[s.mul(real.cosh(z[0])).div(divisor), imag.div(divisor)], isUnlike(z, 300)];
};

/** -i f(i z): a circular function from its hyperbolic one. */
function rotated(f: Attempt): Attempt {
  return ([re, im], y) => {
    const [value, doubtful] = f([im.neg(), re], y);
    return [[value[1], value[0].neg()], doubtful];
  };
}

const ATTEMPTS: Readonly<Record<string, Attempt | undefined>> = {
  "chlo.cosh": cosh,
  "chlo.sinh": sinh,
  "stablehlo.cosine": ([re, im], y) => cosh([im.neg(), re], y),
  "stablehlo.divide": divide,
  "stablehlo.exponential": exp,
  "stablehlo.exponential_minus_one"(z) {
    const [[re, im], [value, doubtful]] = [z, exp(z, z)];
    const half = sin(im.mul(0.5));
    const near = real.expm1(re).mul(cos(im)).sub(half.mul(half).mul(2));
    return [[abs(re).lt(1).select(near, value[0].sub(1)), value[1]], doubtful];
  },
  "stablehlo.log": log,
  "stablehlo.power": pow,
  "stablehlo.rsqrt"(z) {
    const [[re, im]] = sqrt(z, z);
    return [[re.div(normOf(z)), re.like(0).sub(im).div(normOf(z))], isExtremeOrZero(z)];
  },
  "stablehlo.sign": (z) => [
    z.map((part) =>
      sizeOf(z)
        .eq(0)
        .select(part, part.div(normOf(z))),
    ),
    isExtreme(sizeOf(z)),
  ],
  "stablehlo.sine": rotated(sinh),
  "stablehlo.sqrt": sqrt,
  "stablehlo.tan": rotated(tanh),
  "stablehlo.tanh": tanh,
};

const ARITHMETIC: Readonly<Record<string, Complex | undefined>> = {
  "stablehlo.abs": ([a, b]) => [hypot(a, b)],
  "stablehlo.add": (x, y) => x.map((part, i) => part.add(y[i])),
  "stablehlo.imag": ([, b]) => [b],
  // In f32 the two products could cancel, or overflow when their difference does not.
  "stablehlo.multiply": (x, y) =>
    complexProduct(x.map(widen), y.map(widen)).map((part) => narrowTo(x[0].type, part)),
  "stablehlo.negate": (x) => x.map((part) => part.neg()),
  "stablehlo.real": ([a]) => [a],
  "stablehlo.subtract": (x, y) => x.map((part, i) => part.sub(y[i])),
};

export function complexFunction(name: string): Complex | undefined {
  if (ARITHMETIC[name] || !HOST_FUNCTIONS[`${name} 0`]) return ARITHMETIC[name];
  return (first, second = first) => {
    const [x, y] = [first.map(widen), second.map(widen)];
    const attempt = ATTEMPTS[name]?.(x, y);
    const args = [...x, ...y].slice(0, HOST_FUNCTIONS[`${name} 0`].arity);
    return first.map(({ type }, part) => {
      const hosted = hostMath(`${name} ${part}`, ...args);
      return narrowTo(type, attempt ? attempt[1].rarely(hosted, attempt[0][part]) : hosted);
    });
  };
}
