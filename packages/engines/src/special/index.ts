import * as complex from "./complex.ts";
import { besselI1e, digamma, erf, erfc, erfInv, lgamma, polygamma, zeta } from "./real.ts";

export type { ComplexBinary, ComplexOut } from "./complex.ts";
export { complex };

type ByOpName<Kernel> = Readonly<Record<string, Kernel | undefined>>;

export const SPECIAL_UNARY: ByOpName<(x: number) => number> = {
  "chlo.acos": Math.acos,
  "chlo.acosh": Math.acosh,
  "chlo.asin": Math.asin,
  "chlo.asinh": Math.asinh,
  "chlo.atan": Math.atan,
  "chlo.atanh": Math.atanh,
  "chlo.bessel_i1e": besselI1e,
  "chlo.cosh": Math.cosh,
  "chlo.digamma": digamma,
  "chlo.erf": erf,
  "chlo.erf_inv": erfInv,
  "chlo.erfc": erfc,
  "chlo.lgamma": lgamma,
  "chlo.sinh": Math.sinh,
  "chlo.tan": Math.tan,
};

export const SPECIAL_BINARY: ByOpName<(x: number, y: number) => number> = {
  "chlo.polygamma": polygamma,
  "chlo.zeta": zeta,
};

/** `complex.abs` is not here: its result is real. */
export const COMPLEX_UNARY: ByOpName<complex.ComplexUnary> = {
  "stablehlo.cbrt": complex.cbrt,
  "stablehlo.cosine": complex.cos,
  "stablehlo.exponential": complex.exp,
  "stablehlo.exponential_minus_one": complex.expm1,
  "stablehlo.log": complex.log,
  "stablehlo.log_plus_one": complex.log1p,
  "stablehlo.logistic": complex.logistic,
  "stablehlo.rsqrt": complex.rsqrt,
  "stablehlo.sign": complex.sign,
  "stablehlo.sine": complex.sin,
  "stablehlo.sqrt": complex.sqrt,
  "stablehlo.tan": complex.tan,
  "stablehlo.tanh": complex.tanh,
  "chlo.acos": complex.acos,
  "chlo.acosh": complex.acosh,
  "chlo.asin": complex.asin,
  "chlo.asinh": complex.asinh,
  "chlo.atan": complex.atan,
  "chlo.atanh": complex.atanh,
  "chlo.cosh": complex.cosh,
  "chlo.sinh": complex.sinh,
  "chlo.tan": complex.tan,
};

export const COMPLEX_BINARY: ByOpName<complex.ComplexBinary> = {
  "stablehlo.atan2": complex.atan2,
  "stablehlo.divide": complex.divide,
  "stablehlo.power": complex.pow,
};
