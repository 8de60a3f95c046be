import { formatEstimate } from "@refinery/runner/fit";
import type { ReactNode } from "react";
import { unitOfInput } from "../plots/labels.ts";
import { attempt, useStore } from "../store/store.ts";
import { Name } from "../ui/Name.tsx";
import { type Fitted, showProfile } from "./fitting.ts";

/** With more parameters, each row gives its strongest correlation alone. */
const MAX_MATRIX = 6;

function Correlation({ value, children }: { value: number; children?: ReactNode }): ReactNode {
  const strength = `color-mix(in srgb, var(--accent) ${Math.round(24 * value ** 2)}%, transparent)`;
  return (
    <td className="number" style={{ background: strength }}>
      {(Math.abs(value) < 0.005 ? 0 : value).toFixed(2).replace("-", "−")}
      {children}
    </td>
  );
}

function Strongest({
  row,
  own,
  labels,
}: {
  row: Float64Array;
  own: number;
  labels: readonly string[];
}) {
  const size = (j: number) => (j === own ? -1 : Math.abs(row[j]));
  const other = row.reduce((best, _, j) => (size(j) > size(best) ? j : best), 0);
  return <Correlation value={row[other]}> with {labels[other]}</Correlation>;
}

/** The values, with errors and correlations if the fit is clear. */
export function Values({ fitted, current }: { fitted: Fitted; current: boolean }): ReactNode {
  const { labels, values, outcome, profile } = fitted;
  const units = useStore((state) => state.document.labels);
  const { errors, correlations } = outcome ?? {};
  const isMatrix = labels.length <= MAX_MATRIX;
  const headings = isMatrix ? labels.slice(0, -1) : ["strongest"];
  return (
    <div
      className="fit-values"
      data-faded={!current}
      tabIndex={0}
      role="group"
      aria-label="Fitted values"
    >
      <table className="list">
        <thead>
          <tr>
            <th>Input</th>
            <th>Value</th>
            {errors && current && <td />}
            {correlations &&
              headings.map((label) => (
                <th key={label} className="number" title={`Correlation with ${label}`}>
                  ρ {label}
                </th>
              ))}
          </tr>
        </thead>
        <tbody>
          {labels.map((label, i) => (
            <tr key={label}>
              <td className="mono">
                <Name>{label}</Name>
              </td>
              <td
                className="fit-value"
                title={[values[i], errors?.[i]].filter((n) => n !== undefined).join(" ± ")}
              >
                {formatEstimate(values[i], errors?.[i])}{" "}
                <span className="muted">{unitOfInput(units, label)}</span>
              </td>
              {errors && current && (
                <td>
                  <button
                    className="quiet"
                    aria-label={`Profile of ${label}`}
                    aria-pressed={profile?.index === i}
                    onClick={() => attempt(showProfile(profile?.index === i ? undefined : i))}
                  >
                    Profile
                  </button>
                </td>
              )}
              {correlations &&
                (isMatrix ? (
                  headings.map((other, j) =>
                    j < i ? (
                      <Correlation key={other} value={correlations[i][j]} />
                    ) : (
                      <td key={other} />
                    ),
                  )
                ) : (
                  <Strongest row={correlations[i]} own={i} labels={labels} />
                ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
