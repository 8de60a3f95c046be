import "./plots.css";
import { elementCount, isComplex, writeNpy } from "@refinery/tensor";
import { PLOT_PARTS } from "@refinery/workspace";
import { SlidersHorizontal } from "lucide-react";
import { type ReactNode, useMemo, useRef } from "react";
import { labelOf } from "../store/document.ts";
import { IconButton } from "../ui/Button.tsx";
import { download } from "../ui/download.ts";
import { MenuItem } from "../ui/Menu.tsx";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { PlotOptions } from "./PlotOptions.tsx";
import { SaveMenu } from "./SaveMenu.tsx";
import { Statistics } from "./Statistics.tsx";
import { plotCsv } from "./table-of.ts";
import { KIND_LABELS, TensorPlot, type ViewProps } from "./TensorPlot.tsx";
import { kindsFor, type PlotChoice, resolveView } from "./view.ts";

/** Any tensor, as a plot or a table, with its settings, statistics and downloads. */
export function TensorView(props: ViewProps): ReactNode {
  const { name, tensor, choice, onChange, candidates = [], step = 1, refusal, children } = props;
  const label = labelOf(name);
  const { shape, dtype } = tensor;
  const empty = elementCount(shape) === 0;
  const view = useMemo(() => resolveView(tensor, choice), [tensor, choice]);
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
  const file = step > 1 ? `${label}.step${step}` : label;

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
            options={PLOT_PARTS}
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
        <SaveMenu
          label={label}
          file={file}
          holder={empty || kind === "table" ? undefined : body}
          refusal={refusal}
          csv={() => plotCsv({ ...props, view })}
          csvDetail={`The numbers that the ${kind === "table" ? kind : "plot"} shows`}
        >
          <MenuItem
            disabled={!!refusal}
            detail="All of it"
            run={() => download(`${file}.npy`, writeNpy(tensor))}
          >
            Array (.npy)
          </MenuItem>
        </SaveMenu>
      </div>
      <TensorPlot {...props} ref={body} />
      <Statistics tensor={tensor} />
    </div>
  );
}
