/** Rounded, for reading at a glance. */
export function formatNumber(value: number | bigint, digits = 6): string {
  if (typeof value === "bigint" || !Number.isFinite(value)) return String(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e6 || size < 1e-4 ? rounded.toExponential().replace("+", "") : String(rounded);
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
