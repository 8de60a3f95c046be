import {
  complex,
  COMPLEX_BINARY,
  COMPLEX_UNARY,
  type ComplexBinary,
  type ComplexOut,
} from "../../special/index.ts";

function put(out: ComplexOut, at: number, re: number, im = 0): void {
  out[at] = re;
  out[at + 1] = im;
}

/** By real part, then by imaginary part. */
function greater(a: number, b: number, c: number, d: number): boolean {
  return a === c ? b > d : a > c;
}

/** Of a + bi and c + di. */
const ARITHMETIC: Readonly<Record<string, ComplexBinary>> = {
  "stablehlo.abs": (a, b, _c, _d, out, at) => put(out, at, complex.abs(a, b)),
  "stablehlo.add": (a, b, c, d, out, at) => put(out, at, a + c, b + d),
  "stablehlo.imag": (_a, b, _c, _d, out, at) => put(out, at, b),
  "stablehlo.maximum": (a, b, c, d, out, at) =>
    greater(a, b, c, d) ? put(out, at, a, b) : put(out, at, c, d),
  "stablehlo.minimum": (a, b, c, d, out, at) =>
    greater(c, d, a, b) ? put(out, at, a, b) : put(out, at, c, d),
  "stablehlo.multiply": (a, b, c, d, out, at) => put(out, at, a * c - b * d, a * d + b * c),
  "stablehlo.negate": (a, b, _c, _d, out, at) => put(out, at, -a, -b),
  "stablehlo.real": (a, _b, _c, _d, out, at) => put(out, at, a),
  "stablehlo.subtract": (a, b, c, d, out, at) => put(out, at, a - c, b - d),
};

/** Its operands are real. */
export const fromParts: ComplexBinary = (a, _b, c, _d, out, at) => put(out, at, a, c);

export function complexFunction(name: string): ComplexBinary | undefined {
  const unary = COMPLEX_UNARY[name];
  if (unary) return (a, b, _c, _d, out, at) => unary(a, b, out, at);
  return ARITHMETIC[name] ?? COMPLEX_BINARY[name];
}
