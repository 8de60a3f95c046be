import "./plots.css";
import { elementCount, isComplex, writeCsv, writeNpy } from "@refinery/tensor";
import { Download, SlidersHorizontal } from "lucide-react";
import { type ReactNode, useMemo, useRef } from "react";
import { labelOf } from "../store/document.ts";
import { IconButton } from "../ui/Button.tsx";
import { download, downloadPicture } from "../ui/download.ts";
import { Menu, MenuItem } from "../ui/Menu.tsx";
import { Popover } from "../ui/Popover.tsx";
import { Select } from "../ui/Select.tsx";
import { PlotOptions } from "./PlotOptions.tsx";
import { Statistics } from "./Statistics.tsx";
import { KIND_LABELS, TensorPlot, type ViewProps } from "./TensorPlot.tsx";
import { inView, kindsFor, type Part, type PlotChoice, resolveView } from "./view.ts";

const PARTS: readonly Part[] = ["magnitude", "phase", "real", "imaginary"];

/** Any tensor, as a plot or a table, with its settings, statistics and downloads. */
export function TensorView(props: ViewProps): ReactNode {
  const { name, tensor, choice, onChange, candidates = [], children } = props;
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
          <MenuItem
            disabled={empty || kind === "table"}
            run={() => downloadPicture(label, body.current)}
          >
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
      <TensorPlot {...props} ref={body} />
      <Statistics tensor={tensor} />
    </div>
  );
}
