import { type DType, DTYPES, integerRange, isWideInteger } from "./dtype.ts";
import { InputError } from "./errors.ts";
import { roundMinifloat } from "./minifloat.ts";
import { elementCount, type Tensor, zeros } from "./tensor.ts";

/** A recipe for an input of any shape. Links store these, so a kind's values never change. */
export type Generator =
  | { readonly kind: "constant"; readonly value: number }
  | { readonly kind: "normal"; readonly mean: number; readonly std: number }
  /** For an integer type both ends are included. */
  | { readonly kind: "uniform"; readonly min: number; readonly max: number }
  /** Evenly spaced from `min` to `max`, in row-major order. */
  | { readonly kind: "linspace"; readonly min: number; readonly max: number }
  /** 0, 1, 2, … in row-major order. */
  | { readonly kind: "iota" }
  /** -1 or 1. */
  | { readonly kind: "spins" }
  /** Random bits, as a PRNG key needs. */
  | { readonly kind: "bits" }
  /** A Gaussian of height 1 in the middle of the array. */
  | { readonly kind: "bump" }
  /** Over the last two axes. */
  | { readonly kind: "identity" }
  /** Over the last two axes: symmetric and diagonally dominant, with positive entries. */
  | { readonly kind: "positive-definite" };

/** Doty-Humphrey's sfc32. Gives uniform doubles in [0, 1) with 53 random bits. */
function randomStream(seed: number): () => number {
  let a = 0x9e3779b9;
  let b = seed | 0;
  let c = Math.floor(seed / 2 ** 32) | 0;
  let counter = 1;
  const next = () => {
    const word = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + word) | 0;
    return word >>> 0;
  };
  for (let i = 0; i < 20; i++) next();
  return () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53;
}

function positiveDefinite(rows: number, columns: number, random: () => number) {
  let matrix = new Float64Array(0);
  return (i: number): number => {
    const at = i % (rows * columns);
    if (at === 0) matrix = new Float64Array(rows * columns);
    const row = Math.floor(at / columns);
    const column = at % columns;
    if (row === column) matrix[at] = 1 + random();
    else if (column < row && row < columns) matrix[at] = matrix[column * columns + row];
    else matrix[at] = random() / columns;
    return matrix[at];
  };
}

/** The value at each row-major position, to be asked for in order. */
function sampler(
  generator: Generator,
  dtype: DType,
  shape: readonly number[],
  random: () => number,
): (i: number) => number {
  const whole = DTYPES[dtype].kind !== "float" && DTYPES[dtype].kind !== "complex";
  const [rows, columns] = [1, 1, ...shape].slice(-2);
  switch (generator.kind) {
    case "constant":
      return () => generator.value;
    case "normal":
      return () =>
        generator.mean +
        generator.std * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    case "uniform": {
      const { min, max } = generator;
      if (!whole) return () => min + (max - min) * random();
      return () => Math.ceil(min) + Math.floor((Math.floor(max) - Math.ceil(min) + 1) * random());
    }
    case "linspace": {
      const steps = Math.max(elementCount(shape) - 1, 1);
      return (i) => generator.min + ((generator.max - generator.min) * i) / steps;
    }
    case "iota":
      return (i) => i;
    case "spins":
      return () => (random() < 0.5 ? -1 : 1);
    case "bits": {
      const bits = Math.min(DTYPES[dtype].bits - (DTYPES[dtype].kind === "signed" ? 1 : 0), 53);
      return () => Math.floor(random() * 2 ** bits);
    }
    case "bump":
      return (i) => {
        let squared = 0;
        for (let axis = shape.length - 1; axis >= 0; i = Math.floor(i / shape[axis--])) {
          squared += (((i % shape[axis]) + 0.5) / shape[axis] - 0.5) ** 2;
        }
        return Math.exp(-32 * squared);
      };
    case "identity":
      return (i) => Number(Math.floor(i / columns) % rows === i % columns);
    case "positive-definite":
      return positiveDefinite(rows, columns, random);
  }
}

/** The same arguments give the same values. Give each input of a run a seed of its own. */
export function generate(
  generator: Generator,
  dtype: DType,
  shape: readonly number[],
  seed: number,
): Tensor {
  const result = zeros(dtype, shape);
  const { data } = result;
  const { kind, lanes, minifloat } = DTYPES[dtype];
  const sample = sampler(generator, dtype, shape, randomStream(seed));
  const count = elementCount(shape);
  if (kind === "float" || kind === "complex") {
    const imaginary = lanes === 2 && (generator.kind === "normal" || generator.kind === "uniform");
    for (let i = 0; i < count; i++) {
      data[i * lanes] = minifloat ? roundMinifloat(minifloat, sample(i)) : sample(i);
      if (imaginary) data[2 * i + 1] = sample(i);
    }
    return result;
  }
  const [least, greatest] = integerRange(dtype);
  const wide = isWideInteger(dtype);
  for (let i = 0; i < count; i++) {
    // A constant is the user's own number, so it is refused rather than rounded or clamped.
    const drawn = generator.kind === "constant" ? sample(i) : Math.round(sample(i));
    const fits = Number.isInteger(drawn) && drawn >= least && drawn <= greatest;
    if (!fits && (generator.kind === "constant" || !Number.isFinite(drawn))) {
      throw new InputError(
        `${drawn} does not fit ${dtype}, which holds whole numbers from ${least} to ${greatest}.`,
      );
    }
    const value = fits ? drawn : drawn < 0 ? least : greatest;
    data[i] = wide ? BigInt(value) : Number(value);
  }
  return result;
}
