import "./live.css";
import { type ComponentType, type ReactNode, type RefObject, useMemo, useRef } from "react";
import type { Figure } from "../plots/figure.ts";
import { unitOf, withUnit } from "../plots/labels.ts";
import { Plot } from "../plots/Plot.tsx";
import { useRun } from "../run/state.ts";
import { labelOf } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";
import { traceTable } from "./traced.ts";

export interface SaveTraceProps {
  /** The element that holds the plot. */
  readonly holder: RefObject<Element | null>;
}

/** A scalar result against the step. */
export function Trace({ Save }: { Save: ComponentType<SaveTraceProps> | undefined }): ReactNode {
  const trace = useRun((state) => state.output?.trace);
  const chosen = useStore((state) => state.document.traced);
  const labels = useStore((state) => state.document.labels);
  const holder = useRef<HTMLDivElement>(null);
  const names = [...(trace?.columns.keys() ?? [])];
  const name = chosen !== undefined && names.includes(chosen) ? chosen : names[0];
  const figure = useMemo((): Figure | undefined => {
    if (!trace) return undefined;
    const [[, x], ...columns] = traceTable(trace, labels, [name]);
    const series = columns.map(([heading, y]) => ({ name: heading, x, y, style: "line" as const }));
    return x.length < 2 ? undefined : { kind: "lines", series };
  }, [trace, labels, name]);
  if (!trace || !figure) return null;
  return (
    <div className="trace" ref={holder}>
      <Plot
        key={name}
        figure={figure}
        label={`${labelOf(name)} at each step`}
        xLabel="step"
        yLabel={withUnit(labelOf(name), unitOf(labels, name))}
        wholeX
      />
      <div className="row trace-tools">
        {names.length > 1 && (
          <Select
            label="Scalar to trace"
            value={name}
            options={names.map((each) => [each, labelOf(each)] as const)}
            onChange={(traced) => edit(() => ({ traced }))}
          />
        )}
        {Save && <Save holder={holder} />}
      </div>
    </div>
  );
}
