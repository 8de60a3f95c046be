import "../plots/plots.css";
import "./live.css";
import { listed } from "@refinery/runner";
import { PLOT_PARTS } from "@refinery/workspace";
import { type ReactNode, useMemo, useRef } from "react";
import { useShallow } from "zustand/shallow";
import type { Figure } from "../plots/figure.ts";
import { withUnit } from "../plots/labels.ts";
import { Plot } from "../plots/Plot.tsx";
import { SaveMenu } from "../plots/SaveMenu.tsx";
import { tableCsv } from "../plots/table-of.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { stop } from "../run/control.ts";
import { sameOutcome, useRun, useTask } from "../run/state.ts";
import { MAX_POINTS } from "../sizes/sweep-points.ts";
import { labelOf, type SliderRange } from "../store/document.ts";
import { attempt, useStore } from "../store/store.ts";
import { NumberField } from "../ui/Field.tsx";
import { Select } from "../ui/Select.tsx";
import { jobOf } from "../worker/client.ts";
import {
  type Curve,
  fillIn,
  RUN_TIME,
  seriesOf,
  settingsOf,
  sweep,
  SWEEPING,
  sweepTable,
  useSweep,
} from "./sweeping.ts";

function Form(settings: NonNullable<ReturnType<typeof settingsOf>>): ReactNode {
  const { variables, variable, range, count, result, part } = settings;
  const results = useStore((state) => state.summary?.results) ?? [];
  const ranges = useSweep((state) => state.form.ranges);
  const running = useTask(SWEEPING);
  const setRange = (changes: Partial<SliderRange>) =>
    fillIn({ ranges: { ...ranges, [variable.key]: { ...range, ...changes } } });
  const setPoints = (points: number) =>
    Number.isInteger(points) && points >= 2 && points <= MAX_POINTS
      ? fillIn({ count: points })
      : `Choose from 2 to ${MAX_POINTS} points.`;
  return (
    <div className="toolbar sweep-bar">
      <label>
        Plot
        <Select
          label="Quantity to plot"
          value={result ?? RUN_TIME}
          options={[
            [RUN_TIME, "run time"],
            ...results.map(({ name }) => [name, labelOf(name)] as const),
          ]}
          onChange={(next) => fillIn({ result: next })}
        />
      </label>
      {part && (
        <Select
          label="Part"
          value={part}
          options={PLOT_PARTS}
          onChange={(next) => fillIn({ part: next })}
        />
      )}
      <label>
        against
        <Select
          label="Variable to sweep"
          value={variable.key}
          options={variables.map((each) => [each.key, each.name] as const)}
          onChange={(key) => fillIn({ key })}
        />
      </label>
      <label>
        from
        <NumberField label="From" value={range.min} onCommit={(min) => setRange({ min })} />
      </label>
      <label>
        to
        <NumberField label="To" value={range.max} onCommit={(max) => setRange({ max })} />
      </label>
      <label>
        points
        <NumberField label="Points" value={count} onCommit={setPoints} />
      </label>
      <label>
        <input
          type="checkbox"
          checked={range.log}
          disabled={range.min <= 0 || range.max <= 0}
          onChange={({ target }) => setRange({ log: target.checked })}
        />
        log
      </label>
      <span className="spacer" />
      <button onClick={() => (running ? stop() : attempt(sweep()))}>
        {running ? "Stop sweep" : "Start sweep"}
      </button>
    </div>
  );
}

function Measured({ curve }: { curve: Curve }): ReactNode {
  const { x, count, xLabel, yLabel, yUnit, log, timed, generated } = curve;
  const current = useStore((state) => sameOutcome(jobOf(state), curve.job));
  const isPlayed = useRun(({ output }) => (output?.step ?? 1) > 1);
  const holder = useRef<HTMLDivElement>(null);
  const figure = useMemo((): Figure => ({ kind: "lines", series: seriesOf(curve) }), [curve]);
  const facts = [
    `${x.length < count ? `${x.length} of ` : ""}${count} ${count === 1 ? "point" : "points"}`,
    isPlayed && "each at step 1",
    !current && "measured before the last change",
  ];
  return (
    <>
      <div className="toolbar">
        <span className={current ? "muted spacer" : "warning spacer"} role="status">
          {facts.filter(Boolean).join(", ")}
          {generated.length > 0 && ` · generated inputs: ${listed(generated)}`}
        </span>
        <SaveMenu
          label="the sweep"
          file={current ? "sweep" : "earlier-sweep"}
          holder={holder}
          csv={() => tableCsv(sweepTable(curve))}
        />
      </div>
      <div className="fill" ref={holder}>
        <Plot
          figure={figure}
          label={`${yLabel} against ${xLabel}`}
          xLabel={xLabel}
          yLabel={withUnit(yLabel, yUnit)}
          logX={log}
          logY={log && timed}
        />
      </div>
    </>
  );
}

export default function Sweep(): ReactNode {
  const model = useStore(
    useShallow(({ summary, sizing, document }) => ({ summary, sizing, document })),
  );
  const { form, curve, failure } = useSweep();
  const settings = settingsOf(form, model);
  if (!settings) {
    return <p className="empty">This model has no dimension or scalar input to sweep.</p>;
  }
  return (
    <div className="pane">
      <Form {...settings} />
      <ProblemList problems={failure.slice(0, 2)} />
      {curve?.x.length ? (
        <Measured curve={curve} />
      ) : (
        <p className="empty">
          A sweep runs the model once for each value of a size or a scalar input.
        </p>
      )}
    </div>
  );
}
