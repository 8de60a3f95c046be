import { choiceOf } from "@refinery/runner";
import { isInteger } from "@refinery/tensor";
import { create } from "zustand";
import { constraintsOn, snap } from "../dimensions/snap.ts";
import { hasSlider, usualRange } from "../inputs/range.ts";
import { occupy, useRun } from "../run/control.ts";
import { sameJob } from "../store/derive.ts";
import { labelOf, type SliderRange } from "../store/document.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { type State, useStore } from "../store/store.ts";
import { parseNumber } from "../ui/format.ts";
import { runner } from "../worker/client.ts";
import { sweepPoints } from "./sweep-points.ts";

/** A dimension or a scalar input. */
export interface Variable {
  readonly key: string;
  readonly name: string;
  readonly dimension: boolean;
  readonly whole: boolean;
  readonly range: SliderRange;
}

export function variablesOf({
  summary,
  sizing,
  document,
}: Pick<State, "summary" | "sizing" | "document">): Variable[] {
  if (!summary || !sizing) return [];
  const scalars = summary.arguments.flatMap((port, index) => {
    const { name, dtype } = port;
    const choice = choiceOf(document.inputs, port, index);
    if (port.shape.length > 0 || port.contents || !hasSlider(dtype) || choice.kind !== "value")
      return [];
    const range = choice.range ?? usualRange(dtype, parseNumber(choice.text) ?? 0);
    return [{ key: `input ${name}`, name, dimension: false, whole: isInteger(dtype), range }];
  });
  const dimensions = summary.dimensions.map(({ name, min, max }) => {
    const size = Math.max(sizing.sizes[name] ?? 1, 8);
    const range = {
      min: Math.max(min, Math.ceil(size / 8)),
      max: Math.min(max, 2 * size),
      log: true,
    };
    return { key: `dimension ${name}`, name, dimension: true, whole: true, range };
  });
  return [...dimensions, ...scalars];
}

export const RUN_TIME = "";

export interface SweepState {
  /** The choices that the curve was measured under. */
  readonly under: State | undefined;
  readonly xLabel: string;
  readonly yLabel: string;
  readonly log: boolean;
  readonly timed: boolean;
  readonly x: readonly number[];
  /** At each point, one value per curve. */
  readonly y: readonly (readonly number[])[];
  readonly running: boolean;
  readonly failure: readonly Problem[];
}

const IDLE: SweepState = {
  under: undefined,
  xLabel: "",
  yLabel: "",
  log: false,
  timed: false,
  x: [],
  y: [],
  running: false,
  failure: [],
};

export const useSweep = create<SweepState>(() => IDLE);

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) useSweep.setState(IDLE);
});

/** Runs the model once per point, and records a result or, for `RUN_TIME`, how long it took. */
export async function sweep(variable: Variable, range: SliderRange, count: number, result: string) {
  const { name, dimension, whole } = variable;
  const timed = result === RUN_TIME;
  await occupy(async () => {
    const under = useStore.getState();
    const { summary, sizing } = under;
    const constraints = constraintsOn(summary?.constraints ?? [], name);
    const allowed = (size: number) => snap(constraints, sizing?.sizes ?? {}, name, size, 0);
    const wanted = sweepPoints(range, count, whole);
    const points = dimension ? [...new Set(wanted.map(allowed))] : wanted;
    const yLabel = timed ? "run time (ms)" : labelOf(result);
    useSweep.setState({
      ...IDLE,
      under,
      xLabel: name,
      yLabel,
      log: range.log ?? false,
      timed,
      running: true,
    });
    const mine = () => useSweep.getState().under === under;
    try {
      for (const [done, value] of points.entries()) {
        // A curve from two different models would mean nothing.
        if (!sameJob(under, useStore.getState())) break;
        const changes = dimension
          ? { sizes: { [name]: value }, inputs: {} }
          : { sizes: {}, inputs: { [name]: { kind: "value", text: String(value) } as const } };
        const { values, mean } = await runner.call(
          "run",
          "sample",
          changes,
          timed ? undefined : result,
        );
        useRun.setState({ progress: { stage: "Sweeping", fraction: (done + 1) / points.length } });
        useSweep.setState(({ x, y }) => ({
          x: [...x, value],
          y: [...y, values],
          ...(mean && { yLabel: `mean of ${yLabel}` }),
        }));
      }
    } catch (error) {
      if (!isCancelled(error)) useSweep.setState({ failure: problemsOf(error) });
    }
    if (mine()) useSweep.setState({ running: false });
  });
}
