import "./run.css";
import { Play, Square } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { run, stop } from "./control.ts";
import { useRun } from "./state.ts";

/** A quicker run would only make the page flicker. */
const NOTICEABLE_MS = 250;

/** Whether a run has been under way for long enough to say so. */
export function useSlowRun(): boolean {
  const startedAt = useRun((state) => state.startedAt);
  const [slow, setSlow] = useState<number>();
  useEffect(() => {
    if (startedAt === undefined) return;
    const timer = setTimeout(() => setSlow(startedAt), NOTICEABLE_MS);
    return () => clearTimeout(timer);
  }, [startedAt]);
  return startedAt !== undefined && slow === startedAt;
}

export function RunButton(): ReactNode {
  const slow = useSlowRun();
  return (
    <button
      className={slow ? "run-button" : "run-button primary"}
      title={slow ? "Ctrl+." : "Ctrl+Enter"}
      onClick={slow ? stop : run}
    >
      {slow ? <Square aria-hidden /> : <Play aria-hidden />}
      {slow ? "Stop" : "Run"}
    </button>
  );
}
