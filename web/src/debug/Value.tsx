import { type ReactNode, useState } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import { useRun } from "../run/state.ts";
import { useStore } from "../store/store.ts";
import { LineLink } from "../ui/LineLink.tsx";
import { Select } from "../ui/Select.tsx";
import { Slider } from "../ui/Slider.tsx";
import type { Named } from "../worker/names.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { Glance } from "./parts.tsx";
import { inspect, tracked, useDebug } from "./state.ts";

function Watch({ named }: { named: Named }): ReactNode {
  const sizing = useStore((state) => state.sizing);
  const step = useRun(({ output }) => output?.step);
  const [site, setSite] = useState<number>();
  const [iterations, setIterations] = useState<readonly (number | undefined)[]>([]);
  const { value: answer, problems } = useAnswer(
    async () => ({
      sizing,
      step,
      ...(await tracked(inspect("debug", "watch", named, site, iterations))),
    }),
    [sizing, step, site, iterations],
  );
  if (problems) return <ProblemList problems={problems.slice(0, 3)} />;
  if (!answer) return <p className="empty">Computing %{named.name}…</p>;
  const { sites, loops, tensor, engine } = answer;
  return (
    <div
      className="fill pane results"
      data-faded={answer.sizing !== sizing || answer.step !== step}
    >
      <div className="toolbar">
        {sites.length > 1 ? (
          <Select
            label="Which value"
            value={String(site ?? answer.site)}
            options={sites.map((text, i) => [String(i), text] as const)}
            onChange={(next) => setSite(Number(next))}
          />
        ) : (
          <strong className="mono">%{named.name}</strong>
        )}
        <LineLink range={named.range} />
        <span className="muted">on {engine}</span>
      </div>
      {loops.map(({ line, iteration, count }, depth) => (
        <div key={depth} className="row plot-slice">
          Loop on line {line}
          <Slider
            whole
            label={`Iteration of the loop on line ${line}`}
            value={Math.min(iterations[depth] ?? iteration, count - 1)}
            range={{ min: 0, max: count - 1 }}
            onChange={(next) =>
              setIterations(loops.map((_, i) => (i === depth ? next : iterations[i])))
            }
          />
          <output>
            iteration {iteration} of 0–{count - 1}
          </output>
        </div>
      ))}
      {tensor ? (
        <Glance name={`%${named.name}`} tensor={tensor} />
      ) : (
        <p className="empty">With these inputs the run does not come here.</p>
      )}
    </div>
  );
}

/** Any value of the module, as the chosen engine computes it. */
export function Value(): ReactNode {
  const named = useDebug((state) => state.watched);
  if (named) return <Watch key={`${named.start} ${named.name}`} named={named} />;
  return (
    <p className="empty">
      Click a value in the source or the graph to see it. From the keyboard, press Alt+Enter in the
      source.
    </p>
  );
}
