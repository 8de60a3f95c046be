import "./results.css";
import { extentsOf } from "@refinery/runner";
import type { ComponentType, ReactNode } from "react";
import { PlayBar, Trace } from "../live/Play.tsx";
import type { ViewProps } from "../plots/TensorPlot.tsx";
import type { PlotChoice } from "../plots/view.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { run, useRun } from "../run/control.ts";
import { useSlowRun } from "../run/RunButton.tsx";
import { inputKey, labelOf, own } from "../store/document.ts";
import { edit, setPlot, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";
import { Scalars } from "./Scalars.tsx";
import { keysInView } from "./shown.ts";
import { useTensors } from "./useTensors.ts";

const NO_CHOICE: PlotChoice = {};

interface Props {
  readonly View: ComponentType<ViewProps>;
  /** Beside the play buttons. */
  readonly wiring?: ReactNode;
}

function Shown({ View }: Props): ReactNode {
  const shown = useStore((state) => state.document.shown);
  const plots = useStore((state) => state.document.plots);
  const summary = useStore((state) => state.summary);
  const sizes = useRun((state) => state.output?.sizes);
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
      candidates={listed.map((port) => [port.name, extentsOf(port.shape, sizes ?? {}) ?? []])}
    >
      {picker}
    </View>
  );
}

/** Says why the results are missing or out of date. */
function Banner({ hasOutput }: { hasOutput: boolean }): ReactNode {
  const failure = useRun((state) => state.failure);
  const waiting = useRun((state) => state.stale && state.startedAt === undefined && !state.due);
  const sizing = useStore((state) => state.sizing);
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
      </div>
    );
  }
  if (!waiting) return null;
  return (
    <div className="results-banner">
      <p className="results-stale">
        {hasOutput ? "These results are out of date." : "The model has not run yet."}
        <button onClick={run}>Run now</button>
      </p>
    </div>
  );
}

/** The plot, play mode and the scalars, as the workbench and the presentation both show them. */
export function Outcome({ View, wiring }: Props): ReactNode {
  const hasOutput = useRun((state) => state.output !== undefined);
  const slow = useSlowRun();
  const stale = useRun((state) => state.stale);
  const settled = useRun((state) => state.startedAt === undefined && !state.due);
  return (
    <div
      className="fill pane results"
      data-faded={stale && (slow || settled)}
      aria-busy={!settled}
      role="region"
      aria-label="Results"
    >
      <Banner hasOutput={hasOutput} />
      {hasOutput ? (
        <>
          <Shown View={View} />
          <Trace />
          <div className="results-foot">
            <PlayBar wiring={wiring} />
            <Scalars />
          </div>
        </>
      ) : (
        !settled && <p className="empty">Running…</p>
      )}
    </div>
  );
}
