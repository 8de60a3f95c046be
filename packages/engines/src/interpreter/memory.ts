import {
  calleeOf,
  functionsByName,
  literalOf,
  type Module,
  type Op,
  type Region,
  type Value,
  yielded,
} from "@refinery/ir";
import { DTYPES, isFloat } from "@refinery/tensor";
import { lifetimes } from "./plan.ts";

/** Their result shares its operand's storage. */
const VIEWS = new Set(
  ["broadcast_in_dim", "dynamic_slice", "reverse", "slice", "transpose"].map(
    (n) => `stablehlo.${n}`,
  ),
);

/** They work on copies of their operands and results, in f64 at the least. */
const WIDENING =
  /\.(dot_general|convolution|fft|cholesky|triangular_solve|custom_call|sort|top_k)$/;

function elementsOf({ type }: Value): number {
  return type.kind === "tensor" ? type.shape.reduce<number>((n, size) => n * (size ?? 1), 1) : 0;
}

function bytesOf(value: Value, leastWidth = 0): number {
  if (value.type.kind !== "tensor") return 0;
  const { storage, lanes } = DTYPES[value.type.dtype];
  return elementsOf(value) * lanes * Math.max(storage.BYTES_PER_ELEMENT, leastWidth);
}

function total(values: readonly Value[], size: (value: Value) => number = bytesOf): number {
  return values.reduce((sum, value) => sum + size(value), 0);
}

function scratchOf(op: Op): number {
  if (!WIDENING.test(op.name)) return 0;
  const copied =
    op.name === "stablehlo.dot_general" ? op.operands : [...op.operands, ...op.results];
  return total(copied, (v) =>
    bytesOf(v, v.type.kind === "tensor" && isFloat(v.type.dtype) ? 8 : 4),
  );
}

function ownBytes(op: Op, result: Value): number {
  const repeated = literalOf(op)?.splat || op.name === "stablehlo.iota";
  return repeated ? 0 : bytesOf(result);
}

/**
 * An estimate of the most bytes that the interpreter holds at once while it runs a lowered module,
 * inputs and results included. It follows the machine: views are free, and values go at their last
 * use. A `?` counts as 1.
 */
export function peakBytes(core: Module): number {
  const functions = functionsByName(core);
  const peaks = new Map<Region, number>();

  /** Beyond what the region's arguments take. */
  function peakOf(region: Region): number {
    if (peaks.has(region)) return peaks.get(region)!;
    peaks.set(region, 0);
    const { consumed, expired } = lifetimes(region);
    const buffers = new Map<Value, { bytes: number; holders: number }>();
    let live = 0;
    let peak = 0;
    region.ops.slice(0, -1).forEach((op, i) => {
      const callee = functions.get(calleeOf(op) ?? "");
      const inner = Math.max(0, ...(callee ? [callee.body] : op.regions).map(peakOf));
      const before = live;
      for (const result of op.results) {
        const shared = VIEWS.has(op.name)
          ? (buffers.get(op.operands[0]) ?? { bytes: 0, holders: 0 })
          : undefined;
        const buffer = shared ?? { bytes: ownBytes(op, result), holders: 0 };
        if (buffer.holders++ === 0) live += buffer.bytes;
        buffers.set(result, buffer);
      }
      // A loop's body runs beside the values that it carries; other regions make the results.
      const during = op.name === "stablehlo.while" ? live + inner : Math.max(live, before + inner);
      peak = Math.max(peak, during + scratchOf(op));
      for (const value of [...consumed[i], ...expired[i]]) {
        const buffer = buffers.get(value);
        if (buffer && --buffer.holders === 0) live -= buffer.bytes;
      }
    });
    peaks.set(region, peak);
    return peak;
  }

  const main = functions.get("main")?.body;
  if (!main) return 0;
  return total(main.arguments) + Math.max(peakOf(main), total(yielded(main)));
}
