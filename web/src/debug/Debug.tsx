import "./debug.css";
import type { ComponentType, ReactNode } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import { useRun } from "../run/state.ts";
import { formatCount } from "../ui/format.ts";
import { Compare } from "./Compare.tsx";
import { FirstNaN } from "./FirstNaN.tsx";
import { inspector, type Mode, openDebugger, useDebug } from "./state.ts";
import { Steps } from "./Steps.tsx";
import { Value } from "./Value.tsx";

const MODES: Readonly<Record<Mode, readonly [string, ComponentType]>> = {
  value: ["Values", Value],
  step: ["Step through", Steps],
  nan: ["First NaN", FirstNaN],
  compare: ["Compare", Compare],
};

export default function Debug(): ReactNode {
  const mode = useDebug((state) => state.mode);
  const failure = useDebug((state) => state.failure);
  const busy = useDebug((state) => state.tasks > 0);
  const fraction = useDebug((state) => state.progress?.fraction);
  const step = useRun((state) => state.output?.step ?? 1);
  const [, View] = MODES[mode];
  return (
    <section className="pane debug" aria-label="Debugger" aria-busy={busy}>
      <div className="toolbar ruled">
        {Object.entries(MODES).map(([id, [label]]) => (
          <button
            key={id}
            className="quiet"
            aria-pressed={id === mode}
            onClick={() => openDebugger(id as Mode)}
          >
            {label}
          </button>
        ))}
        <span className="spacer" />
        {step > 1 && <span className="muted">Play is at step {formatCount(step)}</span>}
        {busy && (
          <span className="row late">
            <progress aria-label="Progress" value={fraction} />
            <button onClick={() => inspector.cancel()}>Cancel</button>
          </span>
        )}
      </div>
      <ProblemList problems={failure.slice(0, 3)} />
      <View />
    </section>
  );
}
