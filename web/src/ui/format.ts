export { formatBytes } from "@refinery/tensor";

/** Rounded, for reading at a glance. */
export function formatNumber(value: number | bigint, digits = 6): string {
  if (typeof value === "bigint" || !Number.isFinite(value)) return String(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e6 || size < 1e-4 ? rounded.toExponential().replace("+", "") : String(rounded);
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

/** A finite number as people type it. A comma could mean two things, so it is refused. */
export function parseNumber(text: string): number | undefined {
  const plain = text
    .trim()
    .replaceAll("−", "-")
    .replace(/(?<=\d)_(?=\d)/g, "");
  const valid = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain);
  return valid && Number.isFinite(Number(plain)) ? Number(plain) : undefined;
}

/** A size, which may have separators between its thousands: `20,000`, `20 000`, `2e4`. */
export function parseCount(text: string): number | undefined {
  const grouped = /^\d{1,3}([,'\s]\d{3})+$/.test(text.trim());
  // Much of Europe writes a thousand as 1.000.
  if (/^\d+\.\d{3}$/.test(text.trim())) return undefined;
  const number = parseNumber(grouped ? text.replace(/\D/g, "") : text);
  return number !== undefined && Number.isSafeInteger(number) && number >= 0 ? number : undefined;
}
