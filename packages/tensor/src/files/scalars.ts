import { integerRange } from "../dtype.ts";
import { InputError, quoted } from "../errors.ts";
import { fromValues, type Tensor } from "../tensor.ts";

/** A value read from text. An integer is a bigint only when a double cannot hold it. */
export type Scalar = number | bigint | boolean | readonly [real: number, imaginary: number];

const UNSIGNED = String.raw`(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][+-]?\d+)?|inf(?:inity)?|∞|nan)`;
const REAL = new RegExp(`^[+-]?${UNSIGNED}$`, "i");
const COMPLEX = new RegExp(
  String.raw`^\(?(?:([+-]?${UNSIGNED}) ?(?=[+-]))?([+-]?) ?(${UNSIGNED})\*?(?:im|[ij])\)?$`,
  "i",
);

function real(text: string): number {
  if (/inf|∞/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  // Fortran writes the exponent of a double with D.
  const value = Number(text.replace(/d/i, "e"));
  if (Math.abs(value) === Infinity || (value === 0 && /^[^ed]*[1-9]/i.test(text))) {
    throw new InputError(`${quoted(text)} is outside the range of f64. Rescale the values.`);
  }
  return value;
}

/** A number as Python, Julia, Fortran or a spreadsheet prints it, with a decimal point. */
export function parseScalar(cell: string): Scalar | undefined {
  const text = cell.trim().replace(/[\u2212\u2013]/g, "-");
  if (REAL.test(text)) {
    const value = real(text);
    return Math.abs(value) >= 2 ** 53 && /^[+-]?\d{1,20}$/.test(text) ? BigInt(text) : value;
  }
  if (/^(true|false)$/i.test(text)) return text.length === 4;
  const parts = COMPLEX.exec(text);
  return parts ? [real(parts[1] ?? "0"), real(parts[2] + parts[3])] : undefined;
}

function isWhole(value: Scalar, [least, greatest]: [bigint, bigint]): boolean {
  if (typeof value === "bigint") return value >= least && value <= greatest;
  return Number.isSafeInteger(value) && Number(value) >= least;
}

/** f64, unless the values call for booleans, complex numbers or exact 64-bit integers. */
export function fromScalars(shape: readonly number[], values: readonly Scalar[]): Tensor {
  if (values.every((value) => typeof value === "number")) return fromValues("f64", shape, values);
  if (values.every((value) => typeof value === "boolean")) {
    return fromValues("i1", shape, values.map(Number));
  }
  const wide = values.filter((value) => typeof value === "bigint");
  for (const dtype of wide.length > 0 ? (["i64", "ui64"] as const) : []) {
    const range = integerRange(dtype);
    if (values.every((value) => isWhole(value, range))) {
      return fromValues(dtype, shape, values as (number | bigint)[]);
    }
  }
  // JavaScript and Excel print large doubles as their shortest digits, padded with zeros.
  const lost = wide.find((v) => BigInt(Number(v)) !== v && String(Number(v)) !== String(v));
  if (lost !== undefined) {
    throw new InputError(
      `${lost} has too many digits for f64, and its array is not one of 64-bit integers. Give the integers an array of their own, or write ${lost}.0 to round it.`,
    );
  }
  if (!values.some((value) => typeof value === "object")) {
    return fromValues("f64", shape, values.map(Number));
  }
  const pairs = values.flatMap((value) => (typeof value === "object" ? value : [Number(value), 0]));
  return fromValues("complex<f64>", shape, pairs);
}
