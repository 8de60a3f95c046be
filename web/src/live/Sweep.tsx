import "../plots/plots.css";
import "./live.css";
import { fromValues, writeCsv } from "@refinery/tensor";
import { Download } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { useShallow } from "zustand/shallow";
import type { Figure } from "../plots/figure.ts";
import { Plot } from "../plots/Plot.tsx";
import { ProblemList } from "../problems/ProblemList.tsx";
import { stop } from "../run/control.ts";
import { sameJob } from "../store/derive.ts";
import { labelOf, type SliderRange } from "../store/document.ts";
import { attempt, useStore } from "../store/store.ts";
import { download, downloadPicture } from "../ui/download.ts";
import { NumberField } from "../ui/Field.tsx";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { Select } from "../ui/Select.tsx";
import { MAX_POINTS } from "./sweep-points.ts";
import { RUN_TIME, sweep, useSweep, type Variable, variablesOf } from "./sweeping.ts";

function Form({ variables }: { variables: readonly Variable[] }): ReactNode {
  const results = useStore((state) => state.summary?.results) ?? [];
  const running = useSweep((state) => state.running);
  const [key, setKey] = useState<string>();
  const [chosenRange, setRange] = useState<SliderRange>();
  const [chosenResult, setResult] = useState<string>();
  const [count, setCount] = useState(16);
  const variable = variables.find((each) => each.key === key) ?? variables[0];
  const range = chosenRange ?? variable.range;
  const scalar = results.find(({ shape }) => shape.length === 0) ?? results.at(0);
  const result = chosenResult ?? (variable.dimension || !scalar ? RUN_TIME : scalar.name);
  const setPoints = (points: number) =>
    Number.isInteger(points) && points >= 2 && points <= MAX_POINTS
      ? setCount(points)
      : `Choose from 2 to ${MAX_POINTS} points.`;
  return (
    <div className="toolbar sweep-bar">
      <label>
        Plot
        <Select
          label="Quantity to plot"
          value={result}
          options={[
            [RUN_TIME, "run time"],
            ...results.map(({ name }) => [name, labelOf(name)] as const),
          ]}
          onChange={setResult}
        />
      </label>
      <label>
        against
        <Select
          label="Variable to sweep"
          value={variable.key}
          options={variables.map((each) => [each.key, each.name] as const)}
          onChange={(next) => {
            setKey(next);
            setRange(undefined);
          }}
        />
      </label>
      <label>
        from
        <NumberField
          label="From"
          value={range.min}
          onCommit={(min) => setRange({ ...range, min })}
        />
      </label>
      <label>
        to
        <NumberField label="To" value={range.max} onCommit={(max) => setRange({ ...range, max })} />
      </label>
      <label>
        points
        <NumberField label="Points" value={count} onCommit={setPoints} />
      </label>
      <label>
        <input
          type="checkbox"
          checked={range.log === true && range.min > 0}
          disabled={range.min <= 0}
          onChange={({ target }) => setRange({ ...range, log: target.checked })}
        />
        log
      </label>
      <span className="spacer" />
      <button
        onClick={() =>
          running
            ? stop()
            : attempt(sweep(variable, { ...range, log: range.log && range.min > 0 }, count, result))
        }
      >
        {running ? "Stop sweep" : "Start sweep"}
      </button>
    </div>
  );
}

function Curve(): ReactNode {
  const { x, y, xLabel, yLabel, log, timed, under } = useSweep();
  const current = useStore((state) => !under || sameJob(state, under));
  const holder = useRef<HTMLDivElement>(null);
  const figure = useMemo(() => {
    const count = Math.max(0, ...y.map((row) => row.length));
    const series = Array.from({ length: count }, (_, i) => ({
      name: count > 1 ? `${yLabel}[${i}]` : yLabel,
      x,
      y: y.map((row) => row[i] ?? NaN),
    }));
    return { kind: "lines", series } satisfies Figure;
  }, [x, y, yLabel]);
  if (x.length === 0) {
    return (
      <p className="empty">
        A sweep runs the model once for each value of a size or a scalar input.
      </p>
    );
  }
  const saveTable = () => {
    const columns = [x, ...figure.series.map((series) => series.y)];
    const rows = x.flatMap((_, row) => columns.map((column) => column[row]));
    const names = [xLabel, ...figure.series.map(({ name }) => name)];
    download("sweep.csv", writeCsv(fromValues("f64", [x.length, columns.length], rows), names));
  };
  return (
    <>
      <div className="toolbar">
        <span className={current ? "muted spacer" : "warning spacer"} role="status">
          {x.length} {x.length === 1 ? "point" : "points"}
          {!current && ", measured before the last change"}
        </span>
        <Menu label="Download the sweep" icon={Download}>
          <MenuItem run={() => downloadPicture("sweep", holder.current)}>Picture (.png)</MenuItem>
          <MenuItem run={saveTable}>Table (.csv)</MenuItem>
        </Menu>
      </div>
      <div className="fill" ref={holder}>
        <Plot
          figure={figure}
          label={`${yLabel} against ${xLabel}`}
          xLabel={xLabel}
          yLabel={yLabel}
          logX={log}
          logY={log && timed}
        />
      </div>
    </>
  );
}

export default function Sweep(): ReactNode {
  const state = useStore(
    useShallow(({ summary, sizing, document, opened }) => ({ summary, sizing, document, opened })),
  );
  const failure = useSweep((sweeping) => sweeping.failure);
  const variables = variablesOf(state);
  if (variables.length === 0) {
    return <p className="empty">This model has no dimension or scalar input to sweep.</p>;
  }
  return (
    <div className="pane">
      <Form key={state.opened} variables={variables} />
      <ProblemList problems={failure.slice(0, 2)} />
      <Curve />
    </div>
  );
}
