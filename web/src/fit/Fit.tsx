import "./fit.css";
import { type ReactNode, useEffect } from "react";
import { claimArrays } from "../open/arrays.ts";
import { SaveMenu } from "../plots/SaveMenu.tsx";
import { tableCsv } from "../plots/table-of.ts";
import { labelOf } from "../store/document.ts";
import { useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";
import type { SaveProps } from "./Curves.tsx";
import { FreeInputs } from "./FreeInputs.tsx";
import { canMatch, canMinimise, goalOf } from "./goal.ts";
import { Measurements } from "./Measurements.tsx";
import Report from "./Report.tsx";
import { chooseResult } from "./setup.ts";
import { loadTable, usePending } from "./table.ts";

function Save({ holder, table }: SaveProps): ReactNode {
  return <SaveMenu label="the fit" file="fit" holder={holder} csv={() => tableCsv(table())} />;
}

export default function Fit(): ReactNode {
  const { document, summary, opened } = useStore();
  const { pending } = usePending();
  useEffect(() => claimArrays(loadTable), []);
  const goal = goalOf(document, summary);
  if (!summary) return null;
  if (!goal) return <p className="empty">This model has no float or complex result to fit.</p>;
  const { result, setup, isLikelihood } = goal;
  const options = summary.results.flatMap((port): [string, string][] => {
    const isMatched = canMatch(port) || (port === result && !isLikelihood);
    if (isMatched) return [[port.name, `Match ${labelOf(port.name)} to measurements`]];
    return canMinimise(port) ? [[port.name, `Minimise ${labelOf(port.name)}`]] : [];
  });
  return (
    <div className="fit" key={opened}>
      <div className="fit-parts">
        <div className="fit-setup">
          <Select
            label="What to fit"
            value={result.name}
            options={options}
            onChange={chooseResult}
          />
          {isLikelihood ? (
            <p className="muted">
              The errors hold if {labelOf(result.name)} is a negative log-likelihood, −ln L.
            </p>
          ) : (
            <Measurements goal={goal} summary={summary} />
          )}
          <FreeInputs ports={summary.arguments} free={setup.free} />
        </div>
        <Report
          Save={Save}
          refusal={
            pending && !isLikelihood ? `${pending.table.label} is not loaded yet.` : undefined
          }
        />
      </div>
    </div>
  );
}
