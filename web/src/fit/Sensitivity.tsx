import "./fit.css";
import "./report.css";
import { listed } from "@refinery/runner";
import { formatEstimate, heldFormulas, numbersOf } from "@refinery/runner/fit";
import { type ReactNode, useMemo, useState } from "react";
import { useLift } from "../lift/state.ts";
import type { Figure } from "../plots/figure.ts";
import { unitOf } from "../plots/labels.ts";
import { Plot } from "../plots/Plot.tsx";
import { ProblemList } from "../problems/ProblemList.tsx";
import { stop } from "../run/control.ts";
import { sameOutcome, useRun, useTask } from "../run/state.ts";
import { labelOf, own } from "../store/document.ts";
import { attempt, useStore } from "../store/store.ts";
import { formatNumber } from "../ui/format.ts";
import { Name } from "../ui/Name.tsx";
import { Select } from "../ui/Select.tsx";
import { jobOf } from "../worker/client.ts";
import { useFit } from "./fitting.ts";
import { isSmooth } from "./goal.ts";
import { OptionalNumber } from "./OptionalNumber.tsx";
import {
  type Covariance,
  DIFFERENTIATING,
  findSlopes,
  fittedCovariance,
  setUncertainty,
  type Slopes,
  spreadOf,
  useSlopes,
} from "./spreading.ts";
import { useSlice } from "./useSlice.tsx";

interface Props {
  readonly slopes: Slopes;
  readonly current: boolean;
}

/** The one furthest from 0, or NaN if any is. */
const largest = (numbers: Float64Array): number =>
  numbers.reduce((most, n) => (Number.isNaN(n) || Math.abs(n) > Math.abs(most) ? n : most), 0);

function Spread({ slopes, current, spread }: Props & { spread: Float64Array }): ReactNode {
  const { result, value, inputs } = slopes;
  const slice = useSlice({ name: result, dtype: value.dtype }, value.shape, current);
  const { name, x, pick, xLabel, wholeX } = slice;
  const [by, setBy] = useState("");
  const input = inputs.find((each) => each.name === by);
  const yLabel = input ? `∂ ${name} / ∂ ${by}` : slice.yLabel;
  const figure = useMemo((): Figure => {
    const y = pick(numbersOf(input?.slope ?? value));
    const line = { name: yLabel, x, y, spread: input ? undefined : pick(spread) };
    return { kind: "lines", series: [line] };
  }, [input, value, spread, x, pick, yLabel]);
  return (
    <>
      <div className="toolbar">
        <Select
          label="What to plot"
          value={input ? by : ""}
          options={[
            ["", "with its uncertainty"],
            ...inputs.map((each) => [each.name, `derivative by ${each.name}`] as const),
          ]}
          onChange={setBy}
        />
        {slice.picker}
      </div>
      <div className="fit-plot">
        <Plot figure={figure} label={yLabel} {...{ xLabel, yLabel, wholeX }} />
      </div>
    </>
  );
}

function Total({ slopes: { result, value }, spread }: { slopes: Slopes; spread: Float64Array }) {
  const unit = useStore(({ document }) => unitOf(document.labels, result));
  const parts = Array.from(numbersOf(value), (n, i) =>
    spread[i] === 0
      ? formatNumber(n)
      : Number.isFinite(spread[i])
        ? formatEstimate(n, spread[i])
        : `${formatNumber(n)} ± ${spread[i]}`,
  );
  return (
    <p className="fit-total">
      {labelOf(result)} = {parts.length > 1 ? `(${parts[0]}) + (${parts[1]}) i` : parts[0]} {unit}
    </p>
  );
}

function Shares({ slopes, fitted }: { slopes: Slopes; fitted: Covariance | undefined }): ReactNode {
  const uncertainties = useStore((state) => state.document.uncertainties) ?? {};
  const rates = useMemo(
    () => slopes.inputs.map(({ slope }) => largest(numbersOf(slope))),
    [slopes],
  );
  const rows = slopes.inputs.map(({ name, value }, i) => {
    const error = fitted?.errors[fitted.names.indexOf(name)];
    const spread = error ?? own(uncertainties, name);
    const share = spread && Math.abs(rates[i] * spread);
    return { name, value, rate: rates[i], nudge: (rates[i] * value) / 100, error, spread, share };
  });
  const most = (key: "nudge" | "share") => Math.max(...rows.map((row) => Math.abs(row[key] || 0)));
  const bar = (amount: number | undefined, full: number) => (
    <td
      className="number fit-bar"
      style={{ backgroundSize: `${(100 * Math.abs(amount ?? 0)) / full || 0}% 60%` }}
    >
      {amount !== undefined && formatNumber(amount, 3)}
    </td>
  );
  const [nudge, share] = [most("nudge"), most("share")];
  const isOne = slopes.value.shape.length === 0 && !slopes.value.dtype.startsWith("complex");
  return (
    <div className="fit-values" tabIndex={0} role="group" aria-label="Sensitivities">
      <table className="list">
        <thead>
          <tr>
            <th>Input</th>
            <th className="number fit-spare">Value</th>
            <th className="number">{isOne ? "Derivative" : "Largest derivative"}</th>
            <th className="number">Effect of +1%</th>
            <th>Uncertainty</th>
            <th className="number">Its effect</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.name}>
              <td className="mono">
                <Name>{row.name}</Name>
              </td>
              <td className="number fit-spare">{formatNumber(row.value)}</td>
              <td className="number" title={String(row.rate)}>
                {formatNumber(row.rate, 4)}
              </td>
              {bar(row.nudge, nudge)}
              <td>
                {row.error === undefined ? (
                  <OptionalNumber
                    label={`Uncertainty of ${row.name}`}
                    placeholder="exact"
                    value={row.spread}
                    onCommit={(spread = 0) =>
                      spread < 0 ? "An uncertainty is positive." : setUncertainty(row.name, spread)
                    }
                  />
                ) : (
                  `${formatNumber(row.error, 2)}, fitted`
                )}
              </td>
              {bar(row.share, share)}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Found({ slopes, current }: Props): ReactNode {
  const state = useStore();
  const { fitted } = useFit();
  const { uncertainties } = state.document;
  const covariance = current ? fittedCovariance(fitted, state) : undefined;
  const spread = useMemo(
    () => spreadOf(slopes, uncertainties ?? {}, covariance),
    [slopes, uncertainties, covariance?.covariance],
  );
  const scalars = slopes.inputs.map(({ name }) => name);
  const held = heldFormulas(slopes.job.inputs, scalars);
  return (
    <>
      <ProblemList
        problems={held.map((message) => ({ code: "held", severity: "warning", message }))}
      />
      {slopes.value.shape.length === 0 ? (
        <Total slopes={slopes} spread={spread} />
      ) : (
        <Spread slopes={slopes} current={current} spread={spread} />
      )}
      <Shares slopes={slopes} fitted={covariance} />
      <p className="muted fit-foot">
        To first order, for independent inputs{covariance && ", but with the fit's correlations"}.{" "}
        <button className="link" onClick={offerDerivative}>
          Make the derivative a model
        </button>
      </p>
    </>
  );
}

function offerDerivative(): void {
  useLift.setState({ mode: "derivative" });
  useStore.setState({ sourceTab: "lift", half: "source" });
}

export default function Sensitivity(): ReactNode {
  const summary = useStore((state) => state.summary);
  const { result: wanted, slopes: found, failure } = useSlopes();
  const running = useTask(DIFFERENTIATING);
  const isPlayed = useRun(({ output }) => (output?.step ?? 1) > 1);
  const results = summary?.results.filter(isSmooth) ?? [];
  const result = results.find(({ name }) => name === wanted) ?? results.at(0);
  const slopes = found?.result === result?.name ? found : undefined;
  const current = useStore((state) => !slopes || sameOutcome(jobOf(state), slopes.job));
  if (!result) return <p className="empty">This model has no float or complex result.</p>;
  const facts = slopes && [
    !current && "Computed before the last change.",
    isPlayed && "It is of step 1.",
    slopes.generated.length > 0 && `Generated inputs: ${listed(slopes.generated)}.`,
  ];
  return (
    <div className="fit">
      <div className="fit-report" role="region" aria-label="Sensitivity" aria-busy={running}>
        <div className="toolbar ruled">
          <Select
            label="Result to examine"
            value={result.name}
            options={results.map(({ name }) => [name, labelOf(name)] as const)}
            onChange={(name) =>
              found ? attempt(findSlopes(name)) : useSlopes.setState({ result: name, failure: [] })
            }
          />
          <button
            className={running || (slopes && current) ? undefined : "primary"}
            onClick={() => (running ? stop() : attempt(findSlopes(result.name)))}
          >
            {running ? "Stop" : "Differentiate"}
          </button>
          <p className={current ? "fit-status muted" : "fit-status warning"} role="status">
            {facts?.filter(Boolean).join(" ")}
          </p>
        </div>
        <ProblemList problems={failure.slice(0, 3)} />
        {slopes ? (
          <Found slopes={slopes} current={current} />
        ) : (
          <p className="empty">
            See how much each scalar input moves a result, and carry their uncertainties through to
            it.
          </p>
        )}
      </div>
    </div>
  );
}
