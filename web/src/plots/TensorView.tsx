import "./plots.css";
import { elementCount, isComplex, type Tensor, writeCsv, writeNpy } from "@refinery/tensor";
import { Download, SlidersHorizontal } from "lucide-react";
import { type ReactNode, useMemo, useRef } from "react";
import { labelOf } from "../store/document.ts";
import { IconButton } from "../ui/Button.tsx";
import { download, downloadPicture } from "../ui/download.ts";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { Slider } from "../ui/Slider.tsx";
import { Plot } from "./Plot.tsx";
import { PlotOptions } from "./PlotOptions.tsx";
import { Statistics } from "./Statistics.tsx";
import { Table } from "./Table.tsx";
import {
  colorMapOf,
  figureOf,
  inView,
  kindsFor,
  MAX_SERIES,
  type Part,
  type PlotChoice,
  resolveView,
  type View,
  type ViewKind,
} from "./view.ts";

const KIND_LABELS: Readonly<Record<ViewKind, string>> = {
  lines: "Lines",
  histogram: "Histogram",
  heatmap: "Heatmap",
  image: "Image",
  scatter: "Scatter",
  scatter3d: "3-D scatter",
  table: "Table",
};
const PARTS: readonly Part[] = ["magnitude", "phase", "real", "imaginary"];
const NONE = new Map<string, Tensor>();

interface Props {
  readonly name: string;
  readonly tensor: Tensor;
  readonly choice: PlotChoice;
  readonly onChange: (choice: PlotChoice) => void;
  /** The tensors that `choice` draws with this one. */
  readonly others?: ReadonlyMap<string, Tensor> | undefined;
  /** The shapes of those that it could. */
  readonly candidates?: readonly (readonly [name: string, shape: readonly number[]])[] | undefined;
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
  change: Props["onChange"];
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

/** Any tensor, as a plot or a table, with its settings, statistics and downloads. */
export function TensorView(props: Props): ReactNode {
  const { name, tensor, choice, onChange, others = NONE, candidates = [], children } = props;
  const label = labelOf(name);
  const { shape, dtype } = tensor;
  const empty = elementCount(shape) === 0;
  const view = useMemo(() => resolveView(tensor, choice), [tensor, choice]);
  const figure = useMemo(
    () => (empty ? undefined : figureOf(label, tensor, view, choice, others)),
    [empty, label, tensor, view, choice, others],
  );
  const body = useRef<HTMLDivElement>(null);
  const { kind } = view;
  const change = (changes: PlotChoice) => onChange({ ...choice, ...changes });
  const toggle = (key: "logX" | "logY", text: string) => (
    <button
      className="quiet"
      aria-pressed={choice[key] ?? false}
      onClick={() => change({ [key]: !choice[key] })}
    >
      {text}
    </button>
  );
  const hasAxes = kind === "lines" || kind === "histogram" || kind === "scatter";
  const lineCount = kind === "lines" ? (shape[view.axes[1]] ?? 1) : 0;
  const flat = shape.length <= 2;

  return (
    <div className="tensor-view">
      <div className="toolbar">
        {children}
        <Select
          label="View"
          value={kind}
          options={kindsFor(shape).map((each) => [each, KIND_LABELS[each]] as const)}
          onChange={(next) =>
            change({
              kind: next,
              axes: undefined,
              limits: undefined,
              xLabel: undefined,
              yLabel: undefined,
            })
          }
        />
        {isComplex(dtype) && kind !== "table" && (
          <Select
            label="Part"
            value={view.part}
            options={PARTS}
            onChange={(part) => change({ part, limits: undefined })}
          />
        )}
        <span className="spacer" />
        {hasAxes && toggle("logX", "Log x")}
        {(hasAxes || kind === "heatmap") && toggle("logY", hasAxes ? "Log y" : "Log")}
        {(kind !== "table" || shape.length > 1) && (
          <Popover
            label="Plot settings"
            trigger={<IconButton icon={SlidersHorizontal} label="Plot settings" />}
          >
            <PlotOptions
              name={name}
              tensor={tensor}
              view={view}
              choice={choice}
              others={candidates}
              change={change}
            />
          </Popover>
        )}
        <Menu label={`Download ${label}`} icon={Download}>
          <MenuItem disabled={!figure} run={() => downloadPicture(label, body.current)}>
            Picture (.png)
          </MenuItem>
          <MenuItem
            detail={flat ? undefined : "The slice that the table shows"}
            run={() => {
              const table = flat
                ? tensor
                : inView(tensor, resolveView(tensor, { ...choice, kind: "table" }));
              download(`${label}.csv`, writeCsv(table));
            }}
          >
            Table (.csv)
          </MenuItem>
          <MenuItem run={() => download(`${label}.npy`, writeNpy(tensor))}>Array (.npy)</MenuItem>
        </Menu>
      </div>
      <Slices shape={shape} view={view} change={change} />
      <div className="fill" ref={body}>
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
            xLabel={
              choice.xLabel ??
              (kind === "lines" && choice.x && others.has(choice.x) ? labelOf(choice.x) : undefined)
            }
            yLabel={choice.yLabel}
            logX={choice.logX}
            logY={choice.logY}
            limits={choice.limits}
            colorMap={colorMapOf(tensor, view, choice)}
          />
        ) : (
          <Table tensor={inView(tensor, view)} label={`Values of ${label}`} />
        )}
      </div>
      <Statistics tensor={tensor} />
    </div>
  );
}
