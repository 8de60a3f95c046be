import {
  costOf,
  defaultSizes,
  type Dim,
  evaluateAmount,
  evaluateCost,
  formatDim,
  formatPeak,
  largestFitting,
  type Sizes,
} from "@refinery/ir";
import { formatBytes } from "@refinery/tensor";
import type { Opened } from "./open.ts";
import { placeOf, print } from "./report.ts";
import { printTable } from "./table.ts";

interface Figure {
  readonly formula: string;
  /** Null until the dimensions are given. */
  readonly value: number | null;
}

interface CostReport {
  readonly flops: Figure;
  readonly transcendentals: Figure;
  readonly bytes: Figure;
  readonly peak: Figure;
  readonly costliest: readonly { op: string; place: string; flops: Figure; bytes: Figure }[];
  /** For each dimension, with the others held. `size` is null when no size is too large. */
  readonly fits: readonly { name: string; size: number | null; bytes: number }[];
  readonly caveats: readonly string[];
}

const COSTLIEST = 5;

export function costReport(
  { analysis, model }: Opened,
  sizes: Sizes,
  memory: number | undefined,
): CostReport | undefined {
  const cost = costOf(analysis);
  if (!cost) return undefined;
  const figure = (dim: Dim): Figure => ({
    formula: formatDim(dim),
    value: evaluateAmount(dim, sizes) ?? null,
  });
  // Ranks ops by how they grow, when a size is not given.
  const large = {
    ...Object.fromEntries(analysis.dimensions.map(({ name }) => [name, 1024])),
    ...sizes,
  };
  const weighed = Array.from(cost.ops, ([op, own]) => ({
    op,
    own,
    weight: (evaluateAmount(own.flops, large) ?? 0) + (evaluateAmount(own.bytes, large) ?? 0),
  }));
  const largest = (name: string, bytes: number): number =>
    largestFitting(cost, defaultSizes(analysis, sizes), name, bytes) ?? 0;
  return {
    flops: figure(cost.flops),
    transcendentals: figure(cost.transcendentals),
    bytes: figure(cost.bytes),
    peak: { formula: formatPeak(cost, sizes), value: evaluateCost(cost, sizes).peak ?? null },
    costliest: weighed
      .sort((a, b) => b.weight - a.weight)
      .slice(0, COSTLIEST)
      .map(({ op, own }) => ({
        op: op.name,
        place: placeOf(model, op.span),
        flops: figure(own.flops),
        bytes: figure(own.bytes),
      })),
    fits: analysis.dimensions.flatMap(({ name }) => {
      if (memory === undefined) return [];
      const size = largest(name, memory);
      return [{ name, size: size === Infinity ? null : size, bytes: memory }];
    }),
    caveats: cost.caveats,
  };
}

const count = (value: number): string => value.toLocaleString("en-US");

export function printCost({
  flops,
  transcendentals,
  bytes,
  peak,
  costliest,
  fits,
  caveats,
}: CostReport): void {
  const row = (
    label: string,
    { formula, value }: Figure,
    format: (value: number) => string,
  ): string[] => [
    label,
    value === null ? "" : format(value),
    formula === String(value) ? "" : formula,
  ];
  const brief = (
    { formula, value }: Figure,
    format: (value: number) => string,
    unit: string,
  ): string => (value === null ? `${formula} ${unit}` : format(value));
  printTable("Cost", [
    row("FLOPs", flops, count),
    row("exp, sin, sqrt…", transcendentals, count),
    row("bytes moved", bytes, formatBytes),
    row("peak memory", peak, formatBytes),
  ]);
  print(`  ${caveats.join(" ")}`);
  printTable(
    "Costliest ops",
    costliest.map((own) => [
      own.op,
      brief(own.flops, (value) => `${count(value)} FLOPs`, "FLOPs"),
      brief(own.bytes, formatBytes, "bytes"),
      own.place,
    ]),
  );
  printTable(
    `Largest sizes that fit in ${formatBytes(fits[0]?.bytes ?? 0)}, one at a time`,
    fits.map(({ name, size }) => [name, size === null ? "any" : count(size)]),
  );
}
