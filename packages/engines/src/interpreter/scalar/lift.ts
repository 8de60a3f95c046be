import { type DType, DTYPES, roundMinifloat } from "@refinery/tensor";
import type { ComplexBinary } from "../../special/index.ts";
import type { Row } from "../rows.ts";

export type Binary<In, Out = In> = (x: In, y: In) => Out;

/**
 * What is left to do before a store. Typed arrays round to f32 and wrap whole bytes by themselves.
 * A double has more than twice the digits of any narrower float, so `+ - * / sqrt` computed in
 * f64 and rounded are the correctly rounded results.
 */
function narrowing(dtype: DType): ((value: number) => number) | undefined {
  const { minifloat, bits, kind } = DTYPES[dtype];
  if (minifloat) return (value) => roundMinifloat(minifloat, value);
  if (bits >= 8 || kind === "boolean") return undefined;
  const spare = 32 - bits;
  return kind === "signed" ? (v) => (v << spare) >> spare : (v) => (v << spare) >>> spare;
}

/** A function of one or two real elements as a row function whose results have type `dtype`. */
export function lift<In>(f: Binary<In, number | bigint>, dtype: DType): Row {
  // The storage holds what `f` takes and gives; one loop serves numbers and bigints.
  const raw = f as unknown as Binary<number>;
  const narrow = narrowing(dtype);
  const g: Binary<number> = narrow ? (x, y) => narrow(raw(x, y)) : raw;
  return (count, cursors) => {
    const { data: out, at, step } = cursors[0];
    const { data: x, at: xAt, step: xStep } = cursors[1];
    const { data: y, at: yAt, step: yStep } = cursors[cursors.length - 1];
    for (let n = 0, o = at, i = xAt, j = yAt; n < count; n++, o += step, i += xStep, j += yStep) {
      out[o] = g(x[i] as number, y[j] as number);
    }
  };
}

/** The same for functions that take or give complex numbers. */
export function liftComplex(f: ComplexBinary, from: DType, to: DType): Row {
  const complexIn = DTYPES[from].lanes === 2;
  const complexOut = DTYPES[to].lanes === 2;
  const z = new Float64Array(2);
  return (count, cursors) => {
    const { data: out, at, step } = cursors[0];
    const { data: x, at: xAt, step: xStep } = cursors[1];
    const { data: y, at: yAt, step: yStep } = cursors[cursors.length - 1];
    for (let n = 0, o = at, i = xAt, j = yAt; n < count; n++, o += step, i += xStep, j += yStep) {
      const im = complexIn ? (x[i + 1] as number) : 0;
      f(x[i] as number, im, y[j] as number, complexIn ? (y[j + 1] as number) : 0, z, 0);
      out[o] = z[0];
      if (complexOut) out[o + 1] = z[1];
    }
  };
}
