import "./results.css";
import { extentsOf } from "@refinery/runner";
import type { ComponentType, ReactNode } from "react";
import { PlayBar, type WiringProps } from "../live/Play.tsx";
import { type SaveTraceProps, Trace } from "../live/Trace.tsx";
import type { ViewProps } from "../plots/TensorPlot.tsx";
import type { PlotChoice } from "../plots/view.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { reset, run, stop } from "../run/control.ts";
import { useSlowRun } from "../run/RunButton.tsx";
import { keysInView } from "../run/shown.ts";
import { isWhole, refusalOf, useRun } from "../run/state.ts";
import { inputKey, labelOf, own } from "../store/document.ts";
import { edit, setPlot, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";
import { Scalars } from "./Scalars.tsx";
import { useTensors } from "./useTensors.ts";

const NO_CHOICE: PlotChoice = {};

interface Props {
  readonly View: ComponentType<ViewProps>;
  /** The workbench's tools, which a presentation does without. */
  readonly Wiring?: ComponentType<WiringProps>;
  readonly Save?: ComponentType<SaveTraceProps>;
}

function Shown({ View }: Props): ReactNode {
  const shown = useStore((state) => state.document.shown);
  const plots = useStore((state) => state.document.plots);
  const summary = useStore((state) => state.summary);
  const sizes = useRun((state) => state.output?.sizes);
  const labels = useStore((state) => state.document.labels);
  const step = useRun((state) => state.output?.step);
  const refusal = useRun(refusalOf);
  const keys = keysInView({ shown, plots }, summary);
  const tensors = useTensors(keys);
  const [name] = keys;
  const tensor = tensors.get(name);
  if (!summary || name === undefined) return <div className="fill" />;

  const ports = [
    ...summary.results,
    ...summary.arguments.map((port) => ({ ...port, name: inputKey(port.name) })),
  ];
  const listed = ports.filter((port, i) => i < summary.results.length || port.shape.length > 0);
  const picker = (
    <Select
      label="Tensor to show"
      value={name}
      options={listed.map((port) => [port.name, labelOf(port.name)] as const)}
      onChange={(key) => edit(() => ({ shown: key }))}
    />
  );
  if (!tensor) {
    return (
      <div className="tensor-view">
        <div className="toolbar">{picker}</div>
      </div>
    );
  }
  return (
    <View
      name={name}
      tensor={tensor}
      choice={own(plots, name) ?? NO_CHOICE}
      onChange={(choice) => setPlot(name, choice)}
      others={tensors}
      labels={labels}
      step={name.startsWith("input.") ? undefined : step}
      refusal={refusal}
      candidates={listed.map((port) => [port.name, extentsOf(port.shape, sizes ?? {}) ?? []])}
    >
      {picker}
    </View>
  );
}

/** Says why the results are missing or out of date. */
function Banner(): ReactNode {
  const { failure, stale, output, activity } = useRun();
  const sizing = useStore((state) => state.sizing);
  const shared = useStore((state) => state.document.played?.step);
  const start = !output && shared && <button onClick={reset}>Start from step 1</button>;
  if (failure.length > 0) {
    // A fault of a size or an input is already shown beside its control.
    const others = failure.filter(
      ({ message }) => !sizing?.problems.some((p) => p.message === message),
    );
    return (
      <div className="results-banner" role="alert">
        {others.length > 0 ? (
          <ProblemList problems={others.slice(0, 3)} />
        ) : (
          <p className="results-stale">Not run: a size or an input needs mending.</p>
        )}
        {start}
      </div>
    );
  }
  const isPartial = output && !isWhole(output);
  if (!(stale || isPartial) || !(activity.kind === "idle" || activity.kind === "task")) return null;
  const lack = stale
    ? "These results are out of date."
    : "Play stopped before all results were read.";
  return (
    <div className="results-banner">
      <p className="results-stale">
        <span className="spacer">{output ? lack : "The model has not run yet."}</span>
        {start}
        <button onClick={run}>Run now</button>
      </p>
    </div>
  );
}

/** Until the first results come, which for a shared step may take a replay. */
function Waiting(): ReactNode {
  const progress = useRun((state) => state.progress);
  const slow = useSlowRun();
  return (
    <p className="empty">
      {(slow && progress?.stage) || "Running"}…{" "}
      {slow && <button onClick={stop}>Stop running</button>}
    </p>
  );
}

/** The plot, play mode and the scalars, as the workbench and the presentation both show them. */
export function Outcome({ View, Wiring, Save }: Props): ReactNode {
  const hasOutput = useRun((state) => state.output !== undefined);
  const slow = useSlowRun();
  const stale = useRun((state) => state.stale);
  const kind = useRun((state) => state.activity.kind);
  const resting = kind === "idle" || kind === "task";
  return (
    <div
      className="fill pane results"
      data-faded={stale && (slow || resting)}
      aria-busy={kind !== "idle"}
      role="region"
      aria-label="Results"
    >
      <Banner />
      {hasOutput ? (
        <>
          <Shown View={View} />
          <Trace Save={Save} />
          <div className="results-foot">
            <PlayBar Wiring={Wiring} />
            <Scalars />
          </div>
        </>
      ) : (
        !resting && <Waiting />
      )}
    </div>
  );
}
