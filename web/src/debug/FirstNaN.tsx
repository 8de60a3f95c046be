import { Fragment, type ReactNode, useState } from "react";
import { downloadInputs } from "../run/download.ts";
import { attempt } from "../store/store.ts";
import { formatCount } from "../ui/format.ts";
import { LineLink } from "../ui/LineLink.tsx";
import type { Culprit, Hunt } from "./hunts.ts";
import { Briefs, Glance } from "./parts.tsx";
import { findNaN, step, useDebug } from "./state.ts";

function Found({ culprit }: { culprit: Culprit }): ReactNode {
  const { stack, name, element, operands, spoilt } = culprit;
  const place = stack.at(-1);
  // A library's helper may have no line of its own, and then its caller's is the one to read.
  const origin = stack.findLast((level) => level.origin)?.origin;
  return (
    <>
      <dt>Op</dt>
      <dd>
        {place ? (
          <>
            <code>{place.op}</code> on <LineLink range={place.range} />, in{" "}
            <code>@{place.func}</code>
          </>
        ) : (
          "None: it is in an input"
        )}
      </dd>
      {origin && (
        <>
          <dt>Written at</dt>
          <dd className="mono">{origin}</dd>
        </>
      )}
      {stack.map(
        ({ iteration }, level) =>
          iteration !== undefined && (
            <Fragment key={level}>
              <dt>Iteration</dt>
              <dd>
                {iteration} of the loop on <LineLink range={stack[level - 1].range} />, counting
                from 0
              </dd>
            </Fragment>
          ),
      )}
      <dt>Element</dt>
      <dd className="mono not-finite">
        {name} is {element}
      </dd>
      {operands.length > 0 && (
        <>
          <dt>Operands</dt>
          <dd>
            <Briefs label="Operands" values={operands} />
          </dd>
        </>
      )}
      <dt>Spoilt results</dt>
      <dd>{spoilt.join(", ")}</dd>
    </>
  );
}

function Report({ hunt: { culprit, masked, course } }: { hunt: Hunt }): ReactNode {
  return (
    <dl className="form debug-report" aria-label="What was found">
      {course && <dt>Step</dt>}
      {course && (
        <dd>
          {formatCount(course.step)} of play mode.{" "}
          <button className="link" onClick={() => attempt(downloadInputs(course))}>
            Download its inputs
          </button>
        </dd>
      )}
      {culprit ? (
        <Found culprit={culprit} />
      ) : (
        <>
          <dt>Results</dt>
          <dd>None is spoilt.</dd>
        </>
      )}
      {masked.length > 0 && <dt>Passed over</dt>}
      {masked.length > 0 && (
        <dd>
          {masked.map(({ op, range }, i) => (
            <p key={i}>
              <code>{op}</code> on <LineLink range={range} />, masked before it reaches a result
            </p>
          ))}
        </dd>
      )}
    </dl>
  );
}

export function FirstNaN(): ReactNode {
  const hunt = useDebug((state) => state.hunt);
  const busy = useDebug((state) => state.tasks > 0);
  const [nanOnly, setNanOnly] = useState(false);
  const culprit = hunt?.culprit;
  const find = () => busy || findNaN(nanOnly);
  return (
    <div className="fill pane scroll">
      <div className="toolbar">
        <button onClick={find}>Find the first {nanOnly ? "NaN" : "NaN or Inf"}</button>
        <label className="row">
          <input
            type="checkbox"
            checked={nanOnly}
            onChange={({ target }) => setNanOnly(target.checked)}
          />
          Let infinities pass
        </label>
        <span className="spacer" />
        {culprit && culprit.stack.length > 0 && (
          <button onClick={() => step({ toStep: culprit.step }, hunt)}>Stop just before it</button>
        )}
      </div>
      {hunt ? (
        <Report hunt={hunt} />
      ) : (
        <p className="empty">
          Runs the model on the interpreter, and follows each bad element to the results.
        </p>
      )}
      {culprit && (
        <div className="pane debug-plot">
          <Glance key={culprit.step} name={culprit.name} tensor={culprit.tensor} at={culprit.at} />
        </div>
      )}
    </div>
  );
}
