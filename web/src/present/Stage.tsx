import { listed } from "@refinery/runner";
import { lazy, type ReactNode, useState } from "react";
import { TensorPlot, type ViewProps } from "../plots/TensorPlot.tsx";
import { Outcome } from "../results/Outcome.tsx";
import { stop } from "../run/control.ts";
import { useSlowRun } from "../run/RunButton.tsx";
import { useRun } from "../run/state.ts";
import { useStore } from "../store/store.ts";
import { Boundary } from "../ui/Boundary.tsx";

const Report = lazy(() => import("../fit/Report.tsx"));

/** A reader cannot see the inputs, so must be told which are no one's data. */
function Generated(): ReactNode {
  const names = useRun(({ output }) => listed(output?.generated ?? []));
  return names && <p className="muted lesson-generated">Generated inputs: {names}</p>;
}

function View(props: ViewProps): ReactNode {
  return (
    <div className="tensor-view">
      <div className="toolbar">
        {props.children}
        <span className="spacer" />
        {useSlowRun() && <button onClick={stop}>Stop</button>}
      </div>
      <TensorPlot {...props} />
    </div>
  );
}

/** The results, or first the fit, if the author set one up. */
export function Stage(): ReactNode {
  const hasFit = useStore(({ document }) => !!document.fit?.free.length);
  const [showsResults, setShowsResults] = useState(false);
  const showsFit = hasFit && !showsResults;
  return (
    <div className="pane lesson-stage" data-fit={showsFit}>
      {showsFit ? (
        <Boundary>
          <Report />
        </Boundary>
      ) : (
        <Outcome View={View} />
      )}
      <div className="row lesson-foot">
        <Generated />
        {hasFit && (
          <button className="link" onClick={() => setShowsResults(showsFit)}>
            {showsFit ? "Show the results" : "Show the fit"}
          </button>
        )}
      </div>
    </div>
  );
}
