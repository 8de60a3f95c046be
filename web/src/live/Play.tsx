import "./live.css";
import { Pause, Play, RotateCcw, StepForward } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import type { Figure } from "../plots/figure.ts";
import { Plot } from "../plots/Plot.tsx";
import { pause, play, run, stepOnce, useRun } from "../run/control.ts";
import { labelOf } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatCount } from "../ui/format.ts";
import { Select } from "../ui/Select.tsx";
import { feedbackOf, sameType } from "./feedback.ts";

/** Absent unless some result could be an argument of the next run. */
export function PlayBar({ wiring }: { wiring?: ReactNode }): ReactNode {
  const summary = useStore((state) => state.summary);
  const chosen = useStore((state) => state.document.feedback);
  const playing = useRun((state) => state.playing);
  const step = useRun((state) => state.output?.step ?? 0);
  const wires = useMemo(() => feedbackOf(chosen, summary), [chosen, summary]);
  const possible = useMemo(
    () =>
      summary?.results.some((result) => summary.arguments.some((port) => sameType(result, port))),
    [summary],
  );
  if (!summary || !possible) return null;
  const unwired = wires.length === 0;
  if (unwired && !wiring) return null;
  return (
    <div className="row play-bar" role="group" aria-label="Play mode">
      <button
        disabled={unwired}
        title={unwired ? "First choose which results feed which inputs" : undefined}
        onClick={playing ? pause : () => void play()}
      >
        {playing ? <Pause aria-hidden /> : <Play aria-hidden />}
        {playing ? "Pause" : "Play"}
      </button>
      <IconButton icon={StepForward} label="Step" disabled={unwired} onClick={stepOnce} />
      <IconButton icon={RotateCcw} label="Reset" disabled={unwired} onClick={run} />
      {wiring}
      {!unwired && <output aria-live="off">step {formatCount(step)}</output>}
    </div>
  );
}

/** A scalar result against the step. */
export function Trace(): ReactNode {
  const traces = useRun((state) => state.traces);
  const chosen = useStore((state) => state.document.traced);
  const names = [...traces.keys()];
  const name = chosen !== undefined && traces.has(chosen) ? chosen : names[0];
  const figure = useMemo((): Figure | undefined => {
    const y = traces.get(name);
    if (!y || y.length < 2) return undefined;
    const x = Float64Array.from(y, (_, i) => i + 1);
    return { kind: "lines", series: [{ name: labelOf(name), x, y: y.slice(), style: "line" }] };
  }, [traces, name]);
  if (!figure) return null;
  return (
    <div className="trace">
      <Plot key={name} figure={figure} label={`${labelOf(name)} at each step`} />
      <Select
        label="Scalar to trace"
        value={name}
        options={names.map((each) => [each, labelOf(each)] as const)}
        onChange={(traced) => edit(() => ({ traced }))}
      />
    </div>
  );
}
