// Real and complex arithmetic in one, for expressions of fused kernels and for traced values alike.

/**
 * `roundoff` is half the gap between 1 and the next number. Squares of numbers between `safe` and
 * its inverse can be summed without loss, and `step` or its inverse brings any other that far.
 */
export const PRECISION: Readonly<Record<string, { roundoff: number; safe: number; step: number }>> =
  {
    f32: { roundoff: 2 ** -24, safe: 2 ** 45, step: 2 ** 100 },
    f64: { roundoff: 2 ** -53, safe: 2 ** 480, step: 2 ** 600 },
  };

/** What both kinds of value offer. A comparison gives one too, on which `select` is called. */
export interface Real<R> {
  readonly type: string;
  like(value: number): R;
  unary(op: "abs" | "neg" | "sqrt"): R;
  add(other: R | number): R;
  sub(other: R | number): R;
  mul(other: R | number): R;
  div(other: R | number): R;
  eq(other: R | number): R;
  lt(other: R | number): R;
  and(other: R): R;
  select(onTrue: R, onFalse: R): R;
}

/** A matrix entry. Without `im` it is real, and costs no more than a plain number. */
export class Scalar<R extends Real<R>> {
  readonly re: R;
  readonly im: R | undefined;

  constructor(re: R, im?: R) {
    this.re = re;
    this.im = im;
  }

  static of<R extends Real<R>>(parts: readonly R[]): Scalar<R> {
    return new Scalar(parts[0], parts.at(1));
  }

  get parts(): R[] {
    return this.im ? [this.re, this.im] : [this.re];
  }

  map(f: (part: R) => R): Scalar<R> {
    return Scalar.of(this.parts.map(f));
  }

  add({ re, im }: Scalar<R>): Scalar<R> {
    return new Scalar(this.re.add(re), this.im && im ? this.im.add(im) : (this.im ?? im));
  }

  sub({ re, im }: Scalar<R>): Scalar<R> {
    return new Scalar(this.re.sub(re), im ? (this.im?.sub(im) ?? im.unary("neg")) : this.im);
  }

  mul({ re, im }: Scalar<R>): Scalar<R> {
    if (!im) return this.times(re);
    if (!this.im) return new Scalar(this.re.mul(re), this.re.mul(im));
    return new Scalar(this.re.mul(re).sub(this.im.mul(im)), this.re.mul(im).add(this.im.mul(re)));
  }

  times(factor: R | number): Scalar<R> {
    return this.map((part) => part.mul(factor));
  }

  /** Smith's method, which squares nothing and so overflows only with the quotient. */
  div({ re, im }: Scalar<R>): Scalar<R> {
    if (!im) return this.map((part) => part.div(re));
    const steep = re.unary("abs").lt(im.unary("abs"));
    const [long, short] = [steep.select(im, re), steep.select(re, im)];
    const [one, ratio] = [re.like(1), short.div(long)];
    const turn = new Scalar(steep.select(ratio, one), steep.select(one, ratio)).conj();
    return this.mul(turn).div(new Scalar(long.add(short.mul(ratio))));
  }

  neg(): Scalar<R> {
    return this.map((part) => part.unary("neg"));
  }

  conj(): Scalar<R> {
    return new Scalar(this.re, this.im?.unary("neg"));
  }

  real(): Scalar<R> {
    return new Scalar(this.re);
  }

  /** |re| + |im|, by which LAPACK chooses pivots. */
  abs1(): R {
    return this.parts.map((part) => part.unary("abs")).reduce((a, b) => a.add(b));
  }

  squaredNorm(): R {
    return this.parts.map((part) => part.mul(part)).reduce((a, b) => a.add(b));
  }

  isZero(): R {
    return this.parts.map((part) => part.eq(0)).reduce((a, b) => a.and(b));
  }

  /** `other` where the test holds, and otherwise this. */
  unless(test: R, other: Scalar<R>): Scalar<R> {
    const zero = this.re.like(0);
    const im = this.im || other.im ? test.select(other.im ?? zero, this.im ?? zero) : undefined;
    return new Scalar(test.select(other.re, this.re), im);
  }
}

export function sum<R extends Real<R>>(terms: readonly Scalar<R>[]): Scalar<R> {
  return terms.reduce((a, b) => a.add(b));
}
