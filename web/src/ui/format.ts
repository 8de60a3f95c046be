import { DTYPES, isComplex, type Tensor } from "@refinery/tensor";

/** Rounded, for reading at a glance. */
export function formatNumber(value: number | bigint, digits = 6): string {
  if (typeof value === "bigint" || !Number.isFinite(value)) return String(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e6 || size < 1e-4 ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** The shortest text that reads back as the same value. */
function exact(value: number | bigint, single: boolean): string {
  if (Object.is(value, -0)) return "-0";
  if (!single || typeof value === "bigint") return String(value);
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

/** The element at `index` in the tensor's storage, in full. */
export function formatElement({ dtype, data, offset }: Tensor, index = offset): string {
  if (dtype === "i1") return String(data[index] !== 0);
  const single = DTYPES[dtype].storage === Float32Array;
  if (!isComplex(dtype)) return exact(data[index], single);
  const imaginary = exact(data[2 * index + 1], single);
  return `${exact(data[2 * index], single)}${imaginary.startsWith("-") ? "" : "+"}${imaginary}i`;
}

export function formatBytes(bytes: number | bigint): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const rounded = Number(Number(bytes).toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(rounded, 1)) / 3), units.length - 1);
  return `${formatNumber(rounded / 1000 ** power, 3)} ${units[power]}`;
}

export function formatDuration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms >= 10_000 ? 0 : 1)} s`;
  return `${ms.toFixed(ms >= 10 ? 0 : ms >= 1 ? 1 : 2)} ms`;
}

export function formatCount(count: number | bigint): string {
  return count.toLocaleString("en");
}

export function formatExtents(shape: readonly (number | undefined)[]): string {
  return shape.length === 0 ? "scalar" : shape.map((size) => size ?? "?").join("×");
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
