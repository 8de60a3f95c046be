import "./graph.css";
import { Download, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { create } from "zustand";
import { openDebugger, watchAt } from "../debug/state.ts";
import { ProblemList } from "../problems/ProblemList.tsx";
import { reveal, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { download, stem } from "../ui/download.ts";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { Canvas } from "./Canvas.tsx";
import type { GraphNode } from "./nodes.ts";
import { type OverlayName, OVERLAYS } from "./overlays.ts";
import type { Scope } from "./scopes.ts";
import { svgOf } from "./svg.ts";
import type { Crumb, Found } from "./worker.ts";

interface GraphState {
  readonly scope: Scope | undefined;
  /** The offset of the selected op, or the line and column of the selected input. */
  readonly selected: number | string | undefined;
  readonly everything: boolean;
  readonly overlay: OverlayName | "";
  readonly zoom: number;
}

const START: GraphState = {
  scope: undefined,
  selected: undefined,
  everything: false,
  overlay: "",
  zoom: 1,
};

/** Outside the view, so that a visit to the source loses nothing. */
const useGraph = create(() => START);
useStore.subscribe((state, before) => state.opened !== before.opened && useGraph.setState(START));

const go = ({ scope, offset }: Found) => useGraph.setState({ scope, selected: offset });
const keyOf = ({ offsets, range }: GraphNode) =>
  offsets.at(0) ?? `${range?.startLineNumber}:${range?.startColumn}`;

/** The cursor that the graph has already gone to, or has set. */
let followed: unknown;

function select(node: GraphNode): void {
  useGraph.setState({ selected: keyOf(node) });
  if (!node.range) return;
  const { startLineNumber: line, startColumn: column } = node.range;
  followed = line;
  useStore.setState({ revealed: { ...node.range, quietly: true, select: true } });
  if (useStore.getState().resultTab === "debug") watchAt(line, column);
}

function Search({ everything }: { everything: boolean }): ReactNode {
  const [query, setQuery] = useState("");
  const { value } = useAnswer(
    async () => ({
      query,
      found: query.trim() ? await analyst.call("graph", "search", query, everything) : [],
    }),
    [query, everything],
  );
  const found = value?.query === query && query.trim() ? value.found : undefined;
  const choose = (match: Found | undefined) => match && (go(match), setQuery(""));
  return (
    <div className="graph-search">
      <input
        type="search"
        aria-label="Search the graph"
        placeholder="Search ops and values"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
        onKeyDown={({ key }) => key === "Enter" && choose(found?.[0])}
      />
      {found && (
        <div className="menu" role="group" aria-label="Matches">
          {found.length === 0 && <p className="muted">Nothing in the graph matches.</p>}
          {found.map((match) => (
            <button key={match.offset} className="quiet mono" onClick={() => choose(match)}>
              {match.label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

function Crumbs({ crumbs, siblings }: Record<"crumbs" | "siblings", readonly Crumb[]>): ReactNode {
  const link = ({ label, scope }: Crumb, i: number, className: string) => (
    <button key={i} className={className} onClick={() => useGraph.setState({ scope })}>
      {label}
    </button>
  );
  return (
    <nav className="toolbar ruled graph-crumbs" aria-label="Place in the graph">
      {crumbs.map((crumb, i) => link(crumb, i, "quiet mono"))}
      <span className="spacer" />
      {siblings.slice(0, 8).map((crumb, i) => link(crumb, i, "mono"))}
    </nav>
  );
}

export default function Graph(): ReactNode {
  const { scope, selected, everything, overlay: name, zoom } = useGraph();
  const summary = useStore((state) => state.summary);
  const sizing = useStore((state) => state.sizing);
  const { value: drawing, problems } = useAnswer(
    async () => summary && analyst.call("graph", "draw", scope, everything),
    [summary, scope, everything],
  );
  useEffect(() => {
    const line = useStore.getState().cursor?.line;
    if (line === undefined || line === followed) return;
    followed = line;
    // A module that cannot be drawn says so below.
    analyst.call("graph", "locate", line, useGraph.getState().everything).then(
      (found) => found && go(found),
      () => {},
    );
  }, []);

  const overlay = name ? OVERLAYS[name] : undefined;
  const measured = useAnswer(
    async () => ({ overlay, sizing, amounts: await overlay?.measure() }),
    [overlay, sizing],
  );
  const amounts =
    measured.value?.overlay === overlay && measured.value?.sizing === sizing
      ? measured.value?.amounts
      : undefined;
  const marks = useMemo(() => {
    if (!overlay || !amounts || !drawing) return undefined;
    const sums = drawing.nodes.map(({ offsets }) =>
      offsets.reduce((sum, at) => sum + (amounts.get(at) ?? 0), 0),
    );
    const most = Math.max(...sums);
    return sums.map((sum) =>
      sum > 0 ? { share: name === "nan" ? 1 : sum / most, text: overlay.format(sum) } : undefined,
    );
  }, [name, overlay, amounts, drawing]);

  const index = drawing?.nodes.findIndex((node) => keyOf(node) === selected) ?? -1;
  const range = drawing?.nodes[index]?.range;
  const save = () =>
    drawing &&
    download(`${stem(useStore.getState().document.source.name) || "model"}.svg`, svgOf(drawing));
  const magnify = (factor: number) =>
    useGraph.setState({ zoom: Math.min(Math.max(zoom * factor, 0.2), 2) });
  return (
    <div className="pane graph" data-overlay={name}>
      <div className="toolbar">
        <Search everything={everything} />
        <Select<GraphState["overlay"]>
          label="Colour by"
          value={name}
          options={[
            ["", "No colour"],
            ...Object.entries(OVERLAYS).map(
              ([key, { label }]) => [key as OverlayName, `By ${label}`] as const,
            ),
          ]}
          onChange={(next) => useGraph.setState({ overlay: next })}
        />
        <label className="row">
          <input
            type="checkbox"
            checked={everything}
            onChange={({ target }) => useGraph.setState({ everything: target.checked })}
          />
          Sizes and constants
        </label>
        <span className="spacer" />
        <IconButton icon={Download} label="Download as SVG" onClick={save} />
        <IconButton icon={ZoomOut} label="Zoom out" onClick={() => magnify(0.8)} />
        <IconButton icon={ZoomIn} label="Zoom in" onClick={() => magnify(1.25)} />
      </div>
      {drawing && <Crumbs {...drawing} />}
      <ProblemList problems={(problems ?? measured.problems ?? []).slice(0, 2)} />
      <div className="fill">
        {drawing && (
          <Canvas
            layout={drawing}
            zoom={zoom}
            selected={index}
            marks={marks}
            onSelect={select}
            onShow={(node) => node.range && reveal(node.range)}
            onOpen={(inside) => useGraph.setState({ scope: inside })}
          />
        )}
      </div>
      {(overlay || range) && (
        <div className="toolbar graph-foot">
          <span className="muted spacer">
            {overlay && (marks || measured.problems ? overlay.caption : "Measuring…")}
          </span>
          {range && (
            <button onClick={() => reveal(range)}>Show line {range.startLineNumber}</button>
          )}
          {range && (
            <button
              onClick={() => (
                openDebugger("value"),
                watchAt(range.startLineNumber, range.startColumn)
              )}
            >
              Show its value
            </button>
          )}
        </div>
      )}
    </div>
  );
}
