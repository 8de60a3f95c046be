import "./live.css";
import { canFeed, feedbackOf } from "@refinery/runner";
import type { Feedback } from "@refinery/workspace";
import { Pause, Play, RotateCcw, StepForward } from "lucide-react";
import { type ComponentType, type ReactNode, useMemo } from "react";
import { pause, play, reset, stepOnce } from "../run/control.ts";
import { useRun } from "../run/state.ts";
import { labelOf } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { formatCount } from "../ui/format.ts";

export interface WiringProps {
  readonly wires: readonly Feedback[];
}

/** As in "next → x, v", where a wire between namesakes has the one name. */
export function describeWires(wires: readonly Feedback[]): string {
  const each = ({ result, argument }: Feedback) =>
    labelOf(result) === argument ? argument : `${labelOf(result)} → ${argument}`;
  return wires.map(each).join(", ");
}

/** Absent unless some result could be an argument of the next run. */
export function PlayBar({ Wiring }: { Wiring: ComponentType<WiringProps> | undefined }): ReactNode {
  const summary = useStore((state) => state.summary);
  const feedback = useStore((state) => state.document.feedback);
  const wiredInOrder = useStore((state) => state.document.wiredInOrder);
  const playing = useRun((state) => state.activity.kind === "playing");
  const step = useRun((state) => state.output?.step ?? 0);
  const wires = useMemo(
    () => feedbackOf({ feedback, wiredInOrder }, summary),
    [feedback, wiredInOrder, summary],
  );
  const possible = useMemo(
    () => summary?.results.some((result) => summary.arguments.some((a) => canFeed(result, a))),
    [summary],
  );
  const wired = wires.length > 0;
  if (!possible || !(wired || Wiring || step > 1)) return null;
  const described = `feeds back ${describeWires(wires)}`;
  return (
    <div className="row play-bar" role="group" aria-label="Play mode">
      {(wired || playing) && (
        <>
          <button className="play-button" onClick={playing ? pause : play}>
            {playing ? <Pause aria-hidden /> : <Play aria-hidden />}
            {playing ? "Pause" : "Play"}
          </button>
          <IconButton icon={StepForward} label="Step" onClick={stepOnce} />
        </>
      )}
      {(wired || step > 1) && <IconButton icon={RotateCcw} label="Reset" onClick={reset} />}
      {Wiring && <Wiring wires={wires} />}
      {(wired || step > 1) && <output aria-live="off">step {formatCount(step)}</output>}
      {wired && Wiring && (
        <span className="clip muted" title={described}>
          · {described}
        </span>
      )}
    </div>
  );
}
