import { DTYPES, type DType } from "./dtype.ts";
import type { Tensor } from "./tensor.ts";

/** The fewest digits that read back as the same value. */
function formatReal(value: number, single: boolean): string {
  if (Object.is(value, -0)) return "-0";
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  let shortest = value;
  for (let digits = 6; single && digits <= 9; digits++) {
    shortest = Number(value.toPrecision(digits));
    if (Math.fround(shortest) === value) break;
  }
  // Padded with zeros, a large float would read back as an integer of another value.
  return Math.abs(shortest) >= 2 ** 53 ? shortest.toExponential() : String(shortest);
}

/** The row-major index of each axis. */
export function unravel(shape: readonly number[], flat: number): number[] {
  const index = [...shape];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    index[axis] = flat % shape[axis];
    flat = Math.floor(flat / shape[axis]);
  }
  return index;
}

/** The element at a row-major position, with every digit: `0.1`, `true`, `1-2j`, `nan`. */
export function formatElement(tensor: Tensor, flat: number): string {
  const { kind, storage, lanes } = DTYPES[tensor.dtype];
  const position = unravel(tensor.shape, flat).reduce(
    (sum, i, axis) => sum + i * tensor.strides[axis],
    tensor.offset,
  );
  const value = tensor.data[position * lanes];
  if (kind === "boolean") return value ? "true" : "false";
  if (kind === "signed" || kind === "unsigned") return String(value);
  const real = formatReal(Number(value), storage === Float32Array);
  if (kind === "float") return real;
  const imaginary = formatReal(Number(tensor.data[2 * position + 1]), storage === Float32Array);
  return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
}

/** `f64[5, 3]`. */
export function formatTensorType(tensor: { dtype: DType; shape: readonly number[] }): string {
  return `${tensor.dtype}[${tensor.shape.join(", ")}]`;
}

/** `0.5 at [2, 1]`, for a message. */
export function describeElement(tensor: Tensor, flat: number): string {
  const place = tensor.shape.length > 0 ? ` at [${unravel(tensor.shape, flat).join(", ")}]` : "";
  return formatElement(tensor, flat) + place;
}

/** To three digits, in powers of 1000: `25.2 MB`. */
export function formatBytes(bytes: number | bigint): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const rounded = Number(Number(bytes).toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
  return `${rounded / 1000 ** power} ${units[power]}`;
}
