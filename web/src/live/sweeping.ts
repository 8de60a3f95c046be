import { choiceOf } from "@refinery/runner";
import { isComplex, isInteger } from "@refinery/tensor";
import { create } from "zustand";
import { hasSlider, usualRange } from "../inputs/range.ts";
import { partLabel, unitOf, withUnit } from "../plots/labels.ts";
import type { Table } from "../plots/table-of.ts";
import type { Part } from "../plots/view.ts";
import { occupy } from "../run/control.ts";
import { constraintsOn, snap } from "../sizes/snap.ts";
import { sweepPoints } from "../sizes/sweep-points.ts";
import { dimensionKey, inputKey, labelOf, type SliderRange } from "../store/document.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { type State, useStore } from "../store/store.ts";
import { parseNumber } from "../ui/format.ts";
import { settled } from "../worker/derive.ts";
import type { Job } from "../worker/session.ts";

/** A dimension or a scalar input. */
export interface Variable {
  readonly key: string;
  readonly name: string;
  readonly dimension: boolean;
  readonly whole: boolean;
  readonly range: SliderRange;
}

type Model = Pick<State, "summary" | "sizing" | "document">;

function variablesOf({ summary, sizing, document }: Model): Variable[] {
  if (!summary || !sizing) return [];
  const scalars = summary.arguments.flatMap((port, index) => {
    const { name, dtype } = port;
    const choice = choiceOf(document.inputs, port, index);
    if (port.shape.length > 0 || port.contents || !hasSlider(dtype) || choice.kind !== "value")
      return [];
    const range = choice.range ?? usualRange(dtype, parseNumber(choice.text) ?? 0);
    return [{ key: inputKey(name), name, dimension: false, whole: isInteger(dtype), range }];
  });
  const dimensions = summary.dimensions.map(({ name, min, max }) => {
    const size = Math.max(sizing.sizes[name] ?? 1, 8);
    const range = {
      min: Math.max(min, Math.ceil(size / 8)),
      max: Math.min(max, 2 * size),
      log: true,
    };
    return { key: dimensionKey(name), name, dimension: true, whole: true, range };
  });
  return [...dimensions, ...scalars];
}

export const RUN_TIME = "";

/** What the user has filled in. It lasts for as long as the model is open. */
export interface Form {
  readonly key?: string;
  /** By the variable's key. */
  readonly ranges?: Readonly<Record<string, SliderRange>>;
  readonly result?: string;
  readonly part?: Part;
  readonly count?: number;
}

export interface Curve {
  /** The choices that it was measured under. */
  readonly job: Job;
  readonly xLabel: string;
  readonly yLabel: string;
  readonly yUnit: string | undefined;
  readonly log: boolean;
  readonly timed: boolean;
  /** The names of the inputs that were made up. */
  readonly generated: readonly string[];
  /** How many points were asked for. */
  readonly count: number;
  readonly x: readonly number[];
  /** At each point, one value per curve. */
  readonly y: readonly (readonly number[])[];
}

export interface SweepState {
  readonly form: Form;
  readonly curve: Curve | undefined;
  readonly failure: readonly Problem[];
}

export const useSweep = create<SweepState>(() => ({ form: {}, curve: undefined, failure: [] }));

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) useSweep.setState(useSweep.getInitialState());
});

export function fillIn(changes: Form): void {
  useSweep.setState(({ form }) => ({ form: { ...form, ...changes } }));
}

/** The form with a default wherever it is empty or no longer fits. Undefined with nothing to sweep. */
export function settingsOf(form: Form, model: Model) {
  const variables = variablesOf(model);
  const results = model.summary?.results ?? [];
  const variable = variables.find(({ key }) => key === form.key) ?? variables.at(0);
  if (!variable) return undefined;
  const usual = results.find(({ shape }) => shape.length === 0) ?? results.at(0);
  const chosen = results.find(({ name }) => name === form.result);
  const isTimed = form.result === RUN_TIME || (!chosen && variable.dimension);
  const result = isTimed ? undefined : (chosen ?? usual);
  const { min, max, log = false } = form.ranges?.[variable.key] ?? variable.range;
  return {
    variables,
    variable,
    range: { min, max, log: log && min > 0 && max > 0 },
    count: form.count ?? 16,
    result: result?.name,
    part: result && isComplex(result.dtype) ? (form.part ?? "magnitude") : undefined,
  };
}

export function seriesOf({ x, y, yLabel }: Curve) {
  const count = Math.max(0, ...y.map((row) => row.length));
  return Array.from({ length: count }, (_, i) => ({
    name: count > 1 ? `${yLabel}[${i}]` : yLabel,
    x,
    y: y.map((row) => row[i] ?? NaN),
  }));
}

export function sweepTable(curve: Curve): Table {
  const columns = seriesOf(curve).map(({ name, y }) => [withUnit(name, curve.yUnit), y] as const);
  return [[curve.xLabel, curve.x], ...columns];
}

export const SWEEPING = "Sweeping";

/** Runs the model once per point of the form, and records a result or how long it took. */
export function sweep(): Promise<void> {
  return occupy(SWEEPING, async ({ job, call, signal, progress }) => {
    await settled();
    const state = useStore.getState();
    const settings = settingsOf(useSweep.getState().form, state);
    if (!settings || signal.aborted) return;
    const { variable, range, count, result, part } = settings;
    const { key, name, dimension, whole } = variable;
    const { summary, sizing, document } = state;
    const constraints = constraintsOn(summary?.constraints ?? [], name);
    const allowed = (size: number) => snap(constraints, sizing?.sizes ?? {}, name, size, 0);
    const wanted = sweepPoints(range, count, whole);
    const points = dimension ? [...new Set(wanted.map(allowed))] : wanted;
    const quantity = result === undefined ? "run time" : partLabel(labelOf(result), part);
    let curve: Curve = {
      job,
      xLabel: withUnit(name, unitOf(document.labels, key)),
      yLabel: quantity,
      yUnit: result === undefined ? "ms" : unitOf(document.labels, result, part),
      log: range.log,
      timed: result === undefined,
      generated: [],
      count: points.length,
      x: [],
      y: [],
    };
    useSweep.setState({ curve, failure: [] });
    try {
      for (const [done, value] of points.entries()) {
        progress(done / points.length);
        const changes = dimension
          ? { sizes: { [name]: value }, inputs: {} }
          : { sizes: {}, inputs: { [name]: { kind: "value", text: String(value) } as const } };
        const { values, mean, generated } = await call("run", "sample", changes, result, part);
        curve = {
          ...curve,
          generated,
          yLabel: mean ? `mean of ${quantity}` : quantity,
          x: [...curve.x, value],
          y: [...curve.y, values],
        };
        if (!signal.aborted) useSweep.setState({ curve });
      }
    } catch (error) {
      if (!isCancelled(error)) useSweep.setState({ failure: problemsOf(error) });
    }
  });
}
