import { formatBytes } from "@refinery/tensor";
import type { Analysis, Dimension } from "../analysis/analysis.ts";
import { type Diagnostic, grouped } from "../core/diagnostic.ts";
import type { Machine, Platform } from "../custom-calls/index.ts";
import { variable, variablesOf } from "../dims/arithmetic.ts";
import type { Sizes } from "../dims/dim.ts";
import { holds } from "../dims/evaluate.ts";
import { limitsOf } from "./collect.ts";
import type { Limit } from "./limit.ts";

export interface DeviceMemory {
  readonly device: string;
  readonly bytes: number;
  /** What a run needs. Undefined when that is not known. */
  readonly neededAt: (sizes: Sizes) => number | undefined;
}

/** A warning. When it is `certain`, a native run is sure to fail or to be wrong. */
export interface LimitWarning extends Diagnostic {
  readonly certain: boolean;
}

/** Where a slider meets its first limit, with the other dimensions as they are. */
export interface SafeSize {
  readonly largest: number;
  readonly label: string;
}

function memoryLimit({ dimensions }: Analysis, { device, bytes, neededAt }: DeviceMemory): Limit {
  return {
    code: "memory-limit",
    label: `the memory of ${device}`,
    span: undefined,
    dims: dimensions.map(({ name }) => variable(name)),
    breach(sizes) {
      const needed = neededAt(sizes);
      if (needed === undefined || needed <= bytes) return undefined;
      const problem =
        `Before fusion, this run needs about ${formatBytes(needed)}, ` +
        `and ${device} has ${formatBytes(bytes)}`;
      const wayRound = "Fusion may save enough; otherwise split a dimension over several devices";
      return { problem, wayRound, certain: false };
    },
  };
}

function allLimits(analysis: Analysis, memory: DeviceMemory | undefined): readonly Limit[] {
  return memory ? [...limitsOf(analysis), memoryLimit(analysis, memory)] : limitsOf(analysis);
}

function dimensionsOf({ dimensions }: Analysis, { dims }: Limit): Dimension[] {
  const names = new Set(dims.flatMap((dim) => [...variablesOf(dim)]));
  return dimensions.filter(({ name }) => names.has(name));
}

/** How far to look below a limit for a size that meets constraints such as `mod(n, 8) == 0`. */
const MAX_STEPS_DOWN = 1024;

/** Undefined when no size of this dimension is safe, or all are. */
function largestSafe(
  analysis: Analysis,
  limit: Limit,
  { name, min, max }: Dimension,
  sizes: Sizes,
  machine: Machine,
): number | undefined {
  const at = (size: number) => ({ ...sizes, [name]: size });
  const safe = (size: number) => !limit.breach(at(size), machine);
  const ceiling = Math.min(max, 2 ** 40);
  if (!safe(min)) return undefined;
  // Doubling finds the first limit, since gesdd's workspace shrinks again as a matrix gets square.
  let [low, high] = [min, min];
  for (; safe(high); high = Math.min(2 * high + 1, ceiling)) {
    if (high === ceiling) return undefined;
    low = high;
  }
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (safe(middle)) low = middle;
    else high = middle;
  }
  for (let size = low; size >= Math.max(min, low - MAX_STEPS_DOWN); size--) {
    if (analysis.constraints.every((constraint) => holds(constraint, at(size)) !== false))
      return size;
  }
  return low;
}

function machineOf(where: Platform | Machine): Machine {
  return typeof where === "string" ? { platform: where } : where;
}

/** What these sizes outgrow on a platform. It evaluates formulas and allocates nothing. */
export function sizeLimits(
  analysis: Analysis,
  sizes: Sizes,
  where: Platform | Machine = "cpu",
  memory?: DeviceMemory,
): LimitWarning[] {
  const machine = machineOf(where);
  return allLimits(analysis, memory).flatMap((limit) => {
    const breach = limit.breach(sizes, machine);
    if (!breach) return [];
    const remedies = dimensionsOf(analysis, limit).flatMap((dimension) => {
      const size = largestSafe(analysis, limit, dimension, sizes, machine);
      const { name } = dimension;
      return size === undefined ? [] : [{ name, size, text: `${name} = ${grouped(size)}` }];
    });
    // The one that changes least comes first.
    remedies.sort((a, b) => b.size / sizes[b.name] - a.size / sizes[a.name]);
    const best = remedies.at(0);
    const largest = best && `The largest safe size is ${remedies.map((r) => r.text).join(", or ")}`;
    return {
      code: limit.code,
      severity: "warning",
      message: `${[breach.problem, largest, breach.wayRound].filter(Boolean).join(". ")}.`,
      span: limit.span,
      certain: breach.certain,
      fix: best && { label: `Set ${best.text}`, dimensions: { [best.name]: best.size } },
    };
  });
}

/** By dimension, for those that have a limit. */
export function safeSizes(
  analysis: Analysis,
  sizes: Sizes,
  where: Platform | Machine = "cpu",
  memory?: DeviceMemory,
): Map<string, SafeSize> {
  const machine = machineOf(where);
  const first = new Map<string, SafeSize>();
  for (const limit of allLimits(analysis, memory)) {
    for (const dimension of dimensionsOf(analysis, limit)) {
      const largest = largestSafe(analysis, limit, dimension, sizes, machine);
      if (largest === undefined || largest >= (first.get(dimension.name)?.largest ?? Infinity))
        continue;
      first.set(dimension.name, { largest, label: limit.label });
    }
  }
  return first;
}
