import { complex } from "../special/index.ts";

/** A matrix entry. Real matrices have `im` zero throughout. */
export interface Scalar {
  readonly re: number;
  readonly im: number;
}

/** Half the gap between 1 and the next double. */
export const ROUNDOFF = Number.EPSILON / 2;

export const real = (re: number): Scalar => ({ re, im: 0 });
export const ZERO = real(0);
export const ONE = real(1);

export const conj = (z: Scalar): Scalar => ({ re: z.re, im: -z.im });
export const negate = (z: Scalar): Scalar => ({ re: -z.re, im: -z.im });
export const add = (a: Scalar, b: Scalar): Scalar => ({ re: a.re + b.re, im: a.im + b.im });
export const subtract = (a: Scalar, b: Scalar): Scalar => ({ re: a.re - b.re, im: a.im - b.im });
export const times = (z: Scalar, x: number): Scalar => ({ re: z.re * x, im: z.im * x });
export const isZero = (z: Scalar): boolean => z.re === 0 && z.im === 0;
export const hypot = complex.abs;

/** LAPACK's cheap magnitude, by which it chooses pivots. */
export const abs1 = (z: Scalar): number => Math.abs(z.re) + Math.abs(z.im);

export function multiply(a: Scalar, b: Scalar): Scalar {
  // Real entries must not pick up the NaN of infinity times a zero imaginary part.
  if (a.im === 0 && b.im === 0) return real(a.re * b.re);
  return { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re };
}

const held = new Float64Array(2);

export function divide(a: Scalar, b: Scalar): Scalar {
  if (a.im === 0 && b.im === 0) return real(a.re / b.re);
  complex.divide(a.re, a.im, b.re, b.im, held, 0);
  return { re: held[0], im: held[1] };
}

export function sqrt(z: Scalar): Scalar {
  complex.sqrt(z.re, z.im, held, 0);
  return { re: held[0], im: held[1] };
}

/** 1 or -1, by the sign bit. */
export function signOf(x: number): number {
  return x < 0 || Object.is(x, -0) ? -1 : 1;
}

/** The rotation that takes (f, g) to (r, 0), with c >= 0 as in LAPACK. */
export function givens(f: number, g: number): { c: number; s: number; r: number } {
  if (g === 0) return { c: 1, s: 0, r: f };
  // Subnormal numbers have too few bits for c^2 + s^2 to come out as 1.
  const scale = Math.abs(f) + Math.abs(g) < 2 ** -900 ? 2 ** 500 : 1;
  const r = (f < 0 ? -1 : 1) * hypot(f * scale, g * scale);
  return { c: (f * scale) / r, s: (g * scale) / r, r: r / scale };
}
