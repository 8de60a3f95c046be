import { type ReactNode, useState } from "react";
import { useBridge } from "../engine/bridge.ts";
import { everyChoice } from "../engine/choices.ts";
import { engineLabel } from "../store/engines.ts";
import { useStore } from "../store/store.ts";
import { Field } from "../ui/Field.tsx";
import { formatNumber, parseNumber } from "../ui/format.ts";
import { LineLink } from "../ui/LineLink.tsx";
import { Select } from "../ui/Select.tsx";
import type { Gap, Side } from "./hunts.ts";
import { type DebugState, inspect, investigate, useDebug } from "./state.ts";
import { overallVerdict, verdictOn } from "./verdicts.ts";

type Labels = readonly [string, string];

const figure = ({ spoilt }: Gap, error: number) =>
  spoilt && error === 0 ? "–" : formatNumber(error, 2);

function Gaps({
  title,
  gaps,
  labels,
}: {
  title: string;
  gaps: readonly Gap[];
  labels: Labels;
}): ReactNode {
  return (
    <table className="list" aria-label={`Error of each ${title.toLowerCase()}`}>
      <thead>
        <tr>
          <th>{title}</th>
          <th className="number">Largest error</th>
          <th className="number" title="Over the largest magnitude in the reference">
            Relative
          </th>
          <th>Verdict</th>
          <th>{labels[0]}</th>
          <th>{labels[1]}</th>
        </tr>
      </thead>
      <tbody>
        {gaps.map((gap, i) => (
          <tr key={i}>
            <td className="mono">{gap.name}</td>
            <td className="number">{figure(gap, gap.absolute)}</td>
            <td className="number">{figure(gap, gap.relative)}</td>
            <td className={gap.parted || gap.spoilt ? "error" : undefined}>{verdictOn(gap)}</td>
            <td className="mono">{gap.worst?.[0]}</td>
            <td className="mono">{gap.worst?.[1]}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Outcome({ results, parting, labels }: NonNullable<DebugState["compared"]>): ReactNode {
  const agree = results.every(({ parted }) => !parted);
  return (
    <div className="fill scroll" tabIndex={0} role="group" aria-label="Comparison">
      <p className="debug-report" role="status">
        {labels[0]} and {labels[1]} {overallVerdict(results)}{" "}
        {!agree &&
          !parting &&
          "No op differs once its result is looked at, so the cause is how a compiler fuses them."}
        {parting && (
          <>
            They first part at <code>{parting.op}</code> on <LineLink range={parting.range} />
            {parting.origin && ` (${parting.origin})`}
            {parting.loops.map(
              ({ line, iteration }) => `, in iteration ${iteration} of the loop on line ${line}`,
            )}
            .
          </>
        )}
      </p>
      <Gaps title="Result" gaps={results} labels={labels} />
      {parting && <h2>That op's result, then its operands</h2>}
      {parting && <Gaps title="Value" gaps={parting.values} labels={labels} />}
    </div>
  );
}

export function Compare(): ReactNode {
  const engine = useStore((state) => state.engine);
  const compared = useDebug((state) => state.compared);
  const busy = useDebug((state) => state.tasks > 0);
  const [label, setLabel] = useState<string>();
  const [tolerance, setTolerance] = useState<number>();
  const others = everyChoice(useBridge()).filter(
    (choice) => engineLabel(choice) !== engineLabel(engine),
  );
  const other = others.find((choice) => engineLabel(choice) === label) ?? others[0];

  function compare(sides: readonly [Side, Side]) {
    if (busy) return;
    const [a, b] = sides.map((side) => side.precision ?? engineLabel(side.engine));
    investigate(async () => {
      useDebug.setState({ compared: undefined });
      return {
        compared: {
          ...(await inspect("debug", "compare", sides, tolerance)),
          labels: [a, b],
        },
      };
    });
  }
  function typeTolerance(text: string): string | void {
    const value = parseNumber(text);
    if (text.trim() && (value === undefined || value < 0))
      return "Type a relative error, such as 1e-6.";
    setTolerance(value);
  }
  return (
    <div className="fill pane">
      <div className="toolbar debug-compare">
        <button onClick={() => compare([{ engine }, { engine: other }])}>Compare engines</button>
        <Select
          label="Engine to compare with"
          value={engineLabel(other)}
          options={others.map(engineLabel)}
          onChange={setLabel}
        />
        <button
          onClick={() =>
            compare([
              { engine, precision: "f32" },
              { engine, precision: "f64" },
            ])
          }
        >
          Is f32 enough?
        </button>
        <span className="spacer" />
        <label className="row muted">
          Tolerance
          <Field
            label="Tolerance"
            placeholder="usual"
            value={String(tolerance ?? "")}
            onCommit={typeTolerance}
          />
        </label>
      </div>
      {compared ? (
        <Outcome {...compared} />
      ) : (
        <p className="empty">
          Runs the model on {engineLabel(engine)} and on another engine, or in f32 and in f64, and
          finds the first op at which they part.
        </p>
      )}
    </div>
  );
}
