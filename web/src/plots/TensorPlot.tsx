import { elementCount } from "@refinery/tensor";
import { type ReactNode, type Ref, useMemo } from "react";
import { labelOf } from "../store/document.ts";
import { Slider } from "../ui/Slider.tsx";
import { Plot } from "./Plot.tsx";
import { figureOf, MAX_SERIES, styleOf, type Subject } from "./subject.ts";
import { Table } from "./Table.tsx";
import { inView, type PlotChoice, resolveView, type View, type ViewKind } from "./view.ts";

export const KIND_LABELS: Readonly<Record<ViewKind, string>> = {
  lines: "Lines",
  histogram: "Histogram",
  heatmap: "Heatmap",
  image: "Image",
  scatter: "Scatter",
  scatter3d: "3-D scatter",
  table: "Table",
};

export interface ViewProps extends Omit<Subject, "view"> {
  readonly onChange: (choice: PlotChoice) => void;
  /** The shapes of the tensors that `choice` could draw with this one. */
  readonly candidates?: readonly (readonly [name: string, shape: readonly number[]])[] | undefined;
  /** The step of play mode that it is from. */
  readonly step?: number | undefined;
  /** Why it cannot be saved now. */
  readonly refusal?: string | undefined;
  /** The start of the toolbar. */
  readonly children?: ReactNode;
}

function Slices({
  shape,
  view,
  change,
}: {
  shape: readonly number[];
  view: View;
  change: ViewProps["onChange"];
}) {
  return shape.map(
    (size, axis) =>
      size > 1 &&
      !view.axes.includes(axis) && (
        <div key={axis} className="row plot-slice">
          Axis {axis}
          <Slider
            whole
            label={`Slice along axis ${axis}`}
            value={view.at[axis]}
            range={{ min: 0, max: size - 1 }}
            onChange={(index) => change({ at: view.at.with(axis, index) })}
          />
          <output>
            {view.at[axis]} / {size - 1}
          </output>
        </div>
      ),
  );
}

/** A tensor as a plot or a table, with a slider for each axis that is sliced away. */
export function TensorPlot(props: ViewProps & { ref?: Ref<HTMLDivElement> }): ReactNode {
  const { name, tensor, choice, onChange, others, labels, ref } = props;
  const label = labelOf(name);
  const { shape } = tensor;
  const empty = elementCount(shape) === 0;
  const view = useMemo(() => resolveView(tensor, choice), [tensor, choice]);
  const figure = useMemo(
    () => figureOf({ name, tensor, view, choice, others, labels }),
    [name, tensor, view, choice, others, labels],
  );
  const { kind } = view;
  const change = (changes: PlotChoice) => onChange({ ...choice, ...changes });
  const lineCount = kind === "lines" ? (shape[view.axes[1]] ?? 1) : 0;
  return (
    <>
      <Slices shape={shape} view={view} change={change} />
      <div className="fill" ref={ref}>
        {empty ? (
          <p className="empty">It has no elements.</p>
        ) : figure ? (
          <Plot
            key={name}
            figure={figure}
            label={`${KIND_LABELS[kind]} of ${label}`}
            caveat={
              lineCount > MAX_SERIES ? `The first ${MAX_SERIES} of ${lineCount} lines` : undefined
            }
            {...styleOf({ ...props, view })}
          />
        ) : (
          <Table tensor={inView(tensor, view)} label={`Values of ${label}`} />
        )}
      </div>
    </>
  );
}
