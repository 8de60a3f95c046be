import {
  type Analysis,
  type Cost,
  costOf,
  type Dim,
  evaluateAmount,
  evaluateCost,
  formatDim,
  formatPeak,
  largestFitting,
  type Totals,
} from "@refinery/ir";
import { Cache } from "@refinery/runner";
import { InputError } from "@refinery/tensor";
import { constraintsOn, snap } from "../sizes/snap.ts";
import { sweepPoints } from "../sizes/sweep-points.ts";
import type { SliderRange } from "../store/document.ts";
import type { TextRange } from "../store/problem.ts";
import type { Session } from "../worker/session.ts";

export type Quantity = keyof Totals;

export interface Figure {
  readonly formula: string;
  /** Undefined when a size depends on the data. */
  readonly value: number | undefined;
}

export interface OpRow {
  readonly name: string;
  readonly range: TextRange | undefined;
  readonly figures: Readonly<Record<Quantity, Figure>>;
}

export interface Report {
  readonly totals: Readonly<Record<Quantity, Figure>>;
  /** The costliest, in order. */
  readonly ops: readonly OpRow[];
  readonly opCount: number;
  readonly caveats: readonly string[];
}

const costs = new Cache<Cost | undefined>();

export function costFor(analysis: Analysis): Cost | undefined {
  return costs.get([analysis], () => costOf(analysis));
}

function required(session: Session): Cost {
  session.check();
  const cost = costFor(session.analysis);
  if (!cost) throw new InputError("This model's counts are too large to write as formulas.");
  return cost;
}

const MAX_ROWS = 50;

export function report(session: Session, order: Quantity): Report {
  const cost = required(session);
  const { sizes } = session;
  // Most ops share a few formulas.
  const known = new Map<string, number | undefined>();
  const valueOf = (dim: Dim) => {
    if (typeof dim === "number") return dim;
    if (!known.has(dim.key)) known.set(dim.key, evaluateAmount(dim, sizes));
    return known.get(dim.key);
  };
  const figure = (dim: Dim): Figure => ({ formula: formatDim(dim), value: valueOf(dim) });
  const figures = (
    { flops, transcendentals, bytes }: Pick<Cost, "flops" | "transcendentals" | "bytes">,
    peak: Figure,
  ) => ({
    flops: figure(flops),
    transcendentals: figure(transcendentals),
    bytes: figure(bytes),
    peak,
  });
  const ops = Array.from(cost.ops, ([op, own]) => ({
    op,
    own,
    amount: valueOf(own[order === "peak" ? "live" : order]) ?? 0,
  }))
    .sort((a, b) => b.amount - a.amount)
    .slice(0, MAX_ROWS)
    .map(({ op, own }) => ({
      name: op.name.replace("stablehlo.", ""),
      range: op.span && session.range(op.span),
      figures: figures(own, figure(own.live)),
    }));
  const peak = { formula: formatPeak(cost, sizes), value: evaluateCost(cost, sizes).peak };
  return { totals: figures(cost, peak), ops, opCount: cost.ops.size, caveats: cost.caveats };
}

const CURVE_POINTS = 48;

export function curve(session: Session, quantity: Quantity, name: string, range: SliderRange) {
  const cost = required(session);
  const x = sweepPoints(range, CURVE_POINTS, true);
  return {
    x,
    y: x.map((size) => evaluateCost(cost, { ...session.sizes, [name]: size })[quantity] ?? NaN),
  };
}

/** The largest size that the model takes and that fits. Undefined when none does. */
export function fitting(session: Session, name: string, bytes: number): number | undefined {
  const { analysis, sizes } = session;
  const largest = largestFitting(required(session), sizes, name, bytes);
  const { min = 0, max = Infinity } = analysis.dimensions.find((each) => each.name === name) ?? {};
  if (largest === undefined || largest < min) return undefined;
  const allowed = Math.min(largest, max);
  return allowed === Infinity
    ? allowed
    : snap(constraintsOn(analysis.constraints, name), sizes, name, allowed, -1);
}
