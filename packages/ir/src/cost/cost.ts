import type { Analysis, Instance } from "../analysis/analysis.ts";
import { readFields } from "../core/fields.ts";
import type { Op, Region, Value } from "../core/module.ts";
import { add, keyOf, multiply, SizeOverflow, sum, variablesOf } from "../dims/arithmetic.ts";
import type { Dim, Sizes } from "../dims/dim.ts";
import { evaluateExactly } from "../dims/evaluate.ts";
import { formatDim } from "../dims/spelling.ts";
import { fieldsOf, hasTrait, OPS } from "../ops/registry.ts";
import { bytesOf } from "./measure.ts";
import { Peaks } from "./peak.ts";

export interface Work<Amount = Dim> {
  readonly flops: Amount;
  /** Calls of exp, sin, sqrt and the like, which XLA counts apart from FLOPs. */
  readonly transcendentals: Amount;
  /** Read and written, before fusion. */
  readonly bytes: Amount;
}

export interface OpCost extends Work {
  /** The bytes that its own function or region holds while it runs, arguments aside. */
  readonly live: Dim;
}

export interface Cost extends Work {
  /** Peak memory is the greatest of these. */
  readonly peak: readonly Dim[];
  /** Each op's own share, over all the calls that reach it. A reduction includes its body. */
  readonly ops: ReadonlyMap<Op, OpCost>;
  /** In what ways the figures are estimates, as sentences for the user. */
  readonly caveats: readonly string[];
}

/** Each is undefined when a size is missing or depends on data. */
export interface Totals extends Work<number | undefined> {
  readonly peak: number | undefined;
}

const NOTHING: Work = { flops: 0, transcendentals: 0, bytes: 0 };
const AMOUNTS = ["flops", "transcendentals", "bytes"] as const;
const FREE =
  /^(stablehlo\.(constant|return|tuple|get_tuple_element|optimization_barrier)|func\.return)$/;

const CAVEATS = {
  fusion: "Bytes and peak memory are before fusion, so engines need less.",
  loop: "A loop counts as one iteration.",
  branch: "Every branch is counted.",
  call: "FLOPs inside custom calls are not counted.",
};

function combined(a: Work, b: Work, times: Dim = 1): Work {
  const [flops, transcendentals, bytes] = AMOUNTS.map((amount) =>
    add(a[amount], multiply(b[amount], times)),
  );
  return { flops, transcendentals, bytes };
}

/** Adds many formulas, most of them alike. */
function total(dims: readonly Dim[]): Dim {
  const counts = new Map<string, [Dim, number]>();
  for (const dim of dims) counts.set(keyOf(dim), [dim, (counts.get(keyOf(dim))?.[1] ?? 0) + 1]);
  return sum(Array.from(counts.values(), ([dim, count]) => multiply(dim, count)));
}

class Counter {
  readonly work = new Map<Op, Work>();
  readonly caveats = new Set([CAVEATS.fusion]);
  /** How often each function runs. */
  readonly runs = new Map<Instance, Dim>();
  private readonly bodies = new Map<Instance, Work>();

  count(instance: Instance, region: Region, times: Dim): void {
    for (const op of region.ops) {
      const callee = instance.callees.get(op);
      if (OPS.get(op.name)?.repeats || (!callee && op.regions.length === 0)) {
        const own = this.own(instance, op);
        if (own !== NOTHING)
          this.work.set(
            op,
            times === 1 && !this.work.has(op)
              ? own
              : combined(this.work.get(op) ?? NOTHING, own, times),
          );
        continue;
      }
      if (callee) this.runs.set(callee, add(this.runs.get(callee) ?? 0, times));
      if (op.name === "stablehlo.while") this.caveats.add(CAVEATS.loop);
      else if (op.regions.length > 1) this.caveats.add(CAVEATS.branch);
      for (const nested of op.regions) this.count(instance, nested, times);
    }
  }

  private own(instance: Instance, op: Op): Work {
    const { shapes } = instance;
    const isSize = (value: Value): boolean => {
      const shape = shapes.get(value);
      return shape?.kind === "tensor" && shape.contents !== undefined;
    };
    if (FREE.test(op.name) || op.results.every(isSize)) return NOTHING;
    if (op.name === "stablehlo.custom_call") this.caveats.add(CAVEATS.call);
    const dims = (value: Value): readonly Dim[] => {
      const shape = shapes.get(value);
      return shape?.kind === "tensor" ? shape.shape : [];
    };
    const definition = OPS.get(op.name);
    const costing = { operands: op.operands.map(dims), results: op.results.map(dims) };
    const attributes = readFields(
      fieldsOf(op.name),
      op,
      op.attributes,
      () => costing.operands[0].length,
    ) as never;
    const count = definition?.flops?.(costing, attributes) ?? 0;
    const [flops, transcendentals] = hasTrait(op, "transcendental") ? [0, count] : [count, 0];
    const bytes = sum([...op.operands, ...op.results].map((value) => bytesOf(instance, value)));
    const inner = combined(
      NOTHING,
      this.inside(instance, op),
      definition?.repeats?.(costing, attributes),
    );
    return {
      flops: add(flops, inner.flops),
      transcendentals: add(transcendentals, inner.transcendentals),
      bytes,
    };
  }

  /** One pass through an op's regions and callee. */
  private inside(instance: Instance, op: Op): Work {
    const through = (owner: Instance, { ops }: Region): Work =>
      ops.reduce((all, inner) => combined(all, this.own(owner, inner)), NOTHING);
    const callee = instance.callees.get(op);
    if (callee && !this.bodies.has(callee))
      this.bodies.set(callee, through(callee, callee.func.body));
    return op.regions.reduce(
      (all, nested) => combined(all, through(instance, nested)),
      (callee && this.bodies.get(callee)) ?? NOTHING,
    );
  }
}

/** What one run costs, as formulas. Undefined for a module with errors, or with counts past 2^53. */
export function costOf({ entry, instances, diagnostics }: Analysis): Cost | undefined {
  if (!entry || diagnostics.some(({ severity }) => severity === "error")) return undefined;
  try {
    const [counter, peaks] = [new Counter(), new Peaks()];
    counter.runs.set(entry, 1);
    for (const instance of instances) {
      const times = counter.runs.get(instance);
      if (times !== undefined) counter.count(instance, instance.func.body, times);
    }
    const held = sum(entry.func.body.arguments.map((value) => bytesOf(entry, value)));
    const peak = peaks.of(entry).map((bytes) => add(bytes, held));
    const ops = new Map(
      Array.from(counter.work, ([op, work]) => [op, { ...work, live: peaks.live.get(op) ?? 0 }]),
    );
    const [flops, transcendentals, bytes] = AMOUNTS.map((amount) =>
      total(Array.from(ops.values(), (work) => work[amount])),
    );
    return { flops, transcendentals, bytes, peak, ops, caveats: [...counter.caveats] };
  } catch (fault) {
    if (fault instanceof SizeOverflow) return undefined;
    throw fault;
  }
}

/** Counts past 2^53 are rounded, as befits an estimate. */
export function evaluateAmount(dim: Dim, sizes: Sizes): number | undefined {
  const value = evaluateExactly(dim, sizes);
  return value === undefined ? undefined : Number(value);
}

export function evaluateCost(cost: Cost, sizes: Sizes): Totals {
  const [flops, transcendentals, bytes] = AMOUNTS.map((amount) =>
    evaluateAmount(cost[amount], sizes),
  );
  const peaks = cost.peak.map((dim) => evaluateAmount(dim, sizes));
  return {
    flops,
    transcendentals,
    bytes,
    peak: peaks.every((peak) => peak !== undefined) ? Math.max(0, ...peaks) : undefined,
  };
}

/** The formula of the step that needs the most at these sizes. A size that is not given counts as large. */
export function formatPeak({ peak }: Cost, sizes: Sizes): string {
  const at = (dim: Dim): number => {
    const large = Object.fromEntries([...variablesOf(dim)].map((name) => [name, 2 ** 20]));
    return evaluateAmount(dim, { ...large, ...sizes }) ?? 0;
  };
  return formatDim(peak.reduce((most, dim) => (at(dim) > at(most) ? dim : most), 0));
}

/** The greatest size of one dimension at which the peak is within `bytes`. Infinity if all are. */
export function largestFitting(
  cost: Cost,
  sizes: Sizes,
  name: string,
  bytes: number,
): number | undefined {
  const fits = (size: number): boolean =>
    (evaluateCost(cost, { ...sizes, [name]: size }).peak ?? Infinity) <= bytes;
  let [low, high] = [1, 2 ** 52];
  if (!fits(low)) return undefined;
  if (fits(high)) return Infinity;
  while (low + 1 < high) {
    const middle = Math.floor((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}
