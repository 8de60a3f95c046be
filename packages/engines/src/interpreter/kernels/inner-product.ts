import { type DType, DTYPES, isWideInteger, realPart, type Storage } from "@refinery/tensor";

/** Sets `out[o]` to the sum of `a[i + k] * b[j + k]` for k below `count`. All count elements. */
export type InnerProduct = (
  out: Storage,
  o: number,
  a: Storage,
  i: number,
  b: Storage,
  j: number,
  count: number,
) => void;

const real: InnerProduct = (out, o, a, i, b, j, count) => {
  let sum = 0;
  for (let k = 0; k < count; k++) sum += (a[i + k] as number) * (b[j + k] as number);
  out[o] = sum;
};

const complex: InnerProduct = (out, o, a, i, b, j, count) => {
  const [x, y] = [a as Float64Array, b as Float64Array];
  let re = 0;
  let im = 0;
  for (let k = 0, p = 2 * i, q = 2 * j; k < count; k++, p += 2, q += 2) {
    re += x[p] * y[q] - x[p + 1] * y[q + 1];
    im += x[p] * y[q + 1] + x[p + 1] * y[q];
  }
  out[2 * o] = re;
  out[2 * o + 1] = im;
};

/** Runs of this many terms are summed in f32, as the spec has it, and the runs in f64. */
const RUN = 16;
const { fround } = Math;

const single: InnerProduct = (out, o, a, i, b, j, count) => {
  let sum = 0;
  for (let k = 0; k < count;) {
    let run = 0;
    for (const end = Math.min(k + RUN, count); k < end; k++) {
      run = fround(run + fround((a[i + k] as number) * (b[j + k] as number)));
    }
    sum += run;
  }
  out[o] = sum;
};

const singleComplex: InnerProduct = (out, o, a, i, b, j, count) => {
  const [x, y] = [a as Float64Array, b as Float64Array];
  let re = 0;
  let im = 0;
  for (let k = 0, p = 2 * i, q = 2 * j; k < count;) {
    let runRe = 0;
    let runIm = 0;
    for (const end = Math.min(k + RUN, count); k < end; k++, p += 2, q += 2) {
      runRe = fround(runRe + fround(x[p] * y[q] - x[p + 1] * y[q + 1]));
      runIm = fround(runIm + fround(x[p] * y[q + 1] + x[p + 1] * y[q]));
    }
    re += runRe;
    im += runIm;
  }
  out[2 * o] = re;
  out[2 * o + 1] = im;
};

const wrapping: InnerProduct = (out, o, a, i, b, j, count) => {
  let sum = 0;
  for (let k = 0; k < count; k++)
    sum = (sum + Math.imul(a[i + k] as number, b[j + k] as number)) | 0;
  out[o] = sum;
};

const wide: InnerProduct = (out, o, a, i, b, j, count) => {
  let sum = 0n;
  for (let k = 0; k < count; k++) {
    sum = BigInt.asIntN(64, sum + (a[i + k] as bigint) * (b[j + k] as bigint));
  }
  out[o] = sum;
};

/** The type that products of these types are summed in, and how. */
export function summation(...dtypes: DType[]): { dtype: DType; innerProduct: InnerProduct } {
  const kinds = dtypes.map((dtype) => DTYPES[dtype].kind);
  const isDouble = dtypes.some((dtype) => realPart(dtype) === "f64");
  if (kinds.includes("complex"))
    return { dtype: "complex<f64>", innerProduct: isDouble ? complex : singleComplex };
  if (kinds.includes("float")) return { dtype: "f64", innerProduct: isDouble ? real : single };
  if (dtypes.some(isWideInteger)) return { dtype: "i64", innerProduct: wide };
  return { dtype: "i32", innerProduct: wrapping };
}
