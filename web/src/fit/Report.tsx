import "./report.css";
import { listed } from "@refinery/runner";
import type { ComponentProps, ReactNode } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import { stop } from "../run/control.ts";
import { useRun, useTask } from "../run/state.ts";
import { labelOf } from "../store/document.ts";
import type { Problem } from "../store/problem.ts";
import { attempt, useStore } from "../store/store.ts";
import { formatNumber, plural } from "../ui/format.ts";
import { Curves } from "./Curves.tsx";
import {
  applyValues,
  fit,
  type Fitted,
  FITTING,
  isApplied,
  isCurrent,
  PROFILING,
  restoreStart,
  useFit,
} from "./fitting.ts";
import { goalOf, lackOf } from "./goal.ts";
import { Values } from "./Values.tsx";

function verdictOf({ outcome, cost, iteration, setup }: Fitted, running: boolean): string {
  const steps = plural(iteration, "step");
  const name = !setup.observed ? labelOf(setup.result!) : setup.sigma ? "χ²" : "Σ residual²";
  const reached = `${name} = ${formatNumber(cost, setup.observed ? 4 : 7)}`;
  if (!outcome) return `${running ? "Fitting:" : "Stopped after"} ${steps}, ${reached}`;
  if (!outcome.converged) return `Doubtful, so no uncertainties are given. ${reached}`;
  const { freedom, isScaled } = outcome;
  if (!freedom) return `Converged in ${steps}. ${reached}`;
  const each = isScaled
    ? ". The errors are scaled by the scatter"
    : `, or ${formatNumber(cost / freedom, 3)} each`;
  return `Converged. ${reached} for ${freedom} ${freedom === 1 ? "degree" : "degrees"} of freedom${each}`;
}

function remarksOn(fitted: Fitted): Problem[] {
  const { doubts = [], notes = [] } = fitted.outcome ?? {};
  return [
    ...doubts.map((message) => ({ code: "doubt", severity: "warning", message }) as const),
    ...notes,
  ];
}

interface Props extends Pick<ComponentProps<typeof Curves>, "Save"> {
  /** Why the fit must wait, beyond what its set-up lacks. */
  readonly refusal?: string | undefined;
  /** The start of the toolbar. */
  readonly children?: ReactNode;
}

/** The button that fits and what it finds, as the workbench and the presentation both show them. */
export default function Report({ refusal, Save, children }: Props): ReactNode {
  const state = useStore();
  const { fitted, failure } = useFit();
  const running = useTask(FITTING);
  const profiling = useTask(PROFILING);
  const isPlayed = useRun(({ output }) => (output?.step ?? 1) > 1);
  const unrun = useRun((run) => run.failure);
  const goal = goalOf(state.document, state.summary);
  if (!goal) return <div className="toolbar">{children}</div>;
  const lack = refusal ?? lackOf(goal);
  const current = fitted !== undefined && isCurrent(fitted, state);
  const applied = fitted && isApplied(fitted, state.document);
  const canApply = fitted?.job.source === state.document.source && !isApplied(fitted, fitted.job);
  const facts = fitted && [
    `${verdictOf(fitted, running)}.`,
    isPlayed && "It is of step 1.",
    fitted.generated.length > 0 && `Generated inputs: ${listed(fitted.generated)}.`,
  ];
  // Why the plot has no curve.
  const faults = failure.length > 0 || current ? failure : unrun;
  const idle = running ? "Compiling…" : "The fit starts from the inputs' values.";
  return (
    <div className="fit-report" role="region" aria-label="Fit" aria-busy={running || profiling}>
      <div className="toolbar">
        {children}
        {running || profiling ? (
          <button className="fit-start" onClick={stop}>
            Stop fit
          </button>
        ) : (
          <button className="primary fit-start" disabled={!!lack} onClick={() => attempt(fit())}>
            Fit
          </button>
        )}
        {canApply && !running && (
          <button onClick={applied ? restoreStart : applyValues}>
            {applied ? "Back to the start" : "Apply values"}
          </button>
        )}
        <p className="fit-status" role="status">
          {fitted && !current && (
            <strong className="warning">Fitted before the last change. </strong>
          )}
          {lack && <span>{lack} </span>}
          <span className={current ? undefined : "muted"}>
            {facts ? facts.filter(Boolean).join(" ") : !lack && idle}
          </span>
        </p>
      </div>
      <ProblemList problems={[...faults.slice(0, 3), ...(fitted ? remarksOn(fitted) : [])]} />
      <Curves goal={goal} fitted={current ? fitted : undefined} Save={Save} />
      {fitted && <Values fitted={fitted} current={current} />}
    </div>
  );
}
