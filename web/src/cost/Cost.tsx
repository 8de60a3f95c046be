import "./cost.css";
import { lazy, type ReactNode, useMemo, useState } from "react";
import type { Figure as PlotFigure } from "../plots/figure.ts";
import { Plot } from "../plots/Plot.tsx";
import { ProblemList } from "../problems/ProblemList.tsx";
import { useRun } from "../run/state.ts";
import { own } from "../store/document.ts";
import { isBridge } from "../store/engines.ts";
import { setSizes, useStore } from "../store/store.ts";
import { NumberField } from "../ui/Field.tsx";
import { formatBytes, formatCount, formatNumber } from "../ui/format.ts";
import { LineLink } from "../ui/LineLink.tsx";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { TAB_BYTES } from "../worker/memory.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import type { Figure, Quantity, Report } from "./worker.ts";

const Tiles = lazy(() => import("../iree/Tiles.tsx"));

const count = (value: number) => (value < 1e9 ? formatCount(value) : formatNumber(value, 3));
const QUANTITIES: Readonly<
  Record<Quantity, readonly [label: string, format: (value: number) => string]>
> = {
  flops: ["FLOPs", count],
  transcendentals: ["Transcendentals", count],
  bytes: ["Bytes moved", formatBytes],
  peak: ["Peak memory", formatBytes],
};
const KEYS = Object.keys(QUANTITIES) as Quantity[];

function show(quantity: Quantity, value: number | null | undefined): string | undefined {
  return typeof value === "number" ? QUANTITIES[quantity][1](value) : undefined;
}

function Totals({ totals }: Report): ReactNode {
  const engine = useRun(({ output, stale }) => (stale ? undefined : output));
  const compiled = {
    flops: engine?.insight?.flops,
    transcendentals: undefined,
    bytes: engine?.insight?.bytesAccessed,
    peak: engine?.peakBytes,
  };
  return (
    <table className="list cost-totals" aria-label="Totals">
      <thead>
        <tr>
          <th>In total</th>
          <th>Formula</th>
          <th className="number">Estimate</th>
          <th className="number" title="The engine's own figure, once it has compiled the model">
            {engine?.engine ?? "Not compiled"}
          </th>
        </tr>
      </thead>
      <tbody>
        {KEYS.map((key) => (
          <tr key={key}>
            <td>{QUANTITIES[key][0]}</td>
            <td className="mono">{totals[key].formula}</td>
            <td className="number">{show(key, totals[key].value) ?? "?"}</td>
            <td className="number">{show(key, compiled[key]) ?? "–"}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function Growth({ names }: { names: readonly string[] }): ReactNode {
  const sizing = useStore((state) => state.sizing);
  const selected = useStore((state) => state.selectedDimension);
  const memory = useStore(({ engine }) => (isBridge(engine) ? engine.memoryBytes : TAB_BYTES));
  const [quantity, setQuantity] = useState<Quantity>("peak");
  const [gigabytes = Number((memory / 1e9).toPrecision(3)), setGigabytes] = useState<number>();
  const name = selected !== undefined && names.includes(selected) ? selected : names[0];
  const size = Math.max(own(sizing?.sizes ?? {}, name) ?? 1, 1);
  const { value } = useAnswer(async () => {
    const range = { min: Math.ceil(size / 100), max: 100 * size, log: true };
    const [points, largest] = await Promise.all([
      analyst.call("cost", "curve", quantity, name, range),
      analyst.call("cost", "fitting", name, gigabytes * 1e9),
    ]);
    return {
      name,
      label: quantity === "peak" ? "peak bytes" : QUANTITIES[quantity][0],
      points,
      largest,
    };
  }, [sizing, quantity, name, gigabytes]);
  const figure = useMemo(
    (): PlotFigure | undefined =>
      value && { kind: "lines", series: [{ name: value.label, ...value.points, style: "line" }] },
    [value],
  );
  const largest = value?.largest;
  return (
    <section aria-label="Growth">
      <div className="toolbar">
        <Select
          label="Cost to plot"
          value={quantity}
          options={KEYS.map((key) => [key, QUANTITIES[key][0]] as const)}
          onChange={setQuantity}
        />
        against
        <Select
          label="Dimension"
          value={name}
          options={names}
          onChange={(selectedDimension) => useStore.setState({ selectedDimension })}
        />
        <span className="spacer" />
        <span className="row cost-fit">
          <NumberField
            label="Memory in GB"
            value={gigabytes}
            onCommit={(next) => (next > 0 ? setGigabytes(next) : "Type a positive number.")}
          />
          {value && largest === undefined && `GB is too little at any ${value.name}`}
          {value && largest === Infinity && `GB holds any ${value.name}`}
          {value && largest !== undefined && largest < Infinity && (
            <>
              GB holds up to
              <button
                className="link"
                title="Set this size"
                onClick={() => setSizes({ [value.name]: largest })}
              >
                {value.name} = {formatCount(largest)}
              </button>
            </>
          )}
        </span>
      </div>
      <div className="cost-plot">
        {value && figure && (
          <Plot
            figure={figure}
            label={`${value.label} against ${value.name}`}
            xLabel={value.name}
            yLabel={value.label}
            logX
            logY
          />
        )}
      </div>
    </section>
  );
}

function Cell({
  quantity,
  figure: { value, formula },
}: {
  quantity: Quantity;
  figure: Figure;
}): ReactNode {
  return (
    <td className="number">
      {value === 0 ? "–" : (show(quantity, value) ?? "?")}{" "}
      {formula !== String(value) && (
        <small className="mono muted clip" title={formula}>
          {formula}
        </small>
      )}
    </td>
  );
}

/** What a run costs, in total and op by op. */
export default function Cost(): ReactNode {
  const sizing = useStore((state) => state.sizing);
  const names = useStore((state) => state.summary?.dimensions)?.map(({ name }) => name) ?? [];
  const [order, setOrder] = useState<Quantity>("flops");
  const { value: report, problems } = useAnswer(
    () => analyst.call("cost", "report", order),
    [sizing, order],
  );
  if (!report)
    return problems ? (
      <div className="cost-problems">
        <ProblemList problems={problems.slice(0, 3)} />
      </div>
    ) : null;
  const { ops, opCount, caveats } = report;
  return (
    <div className="pane scroll cost" tabIndex={0} role="group" aria-label="Cost">
      <Totals {...report} />
      <p className="muted">{caveats.join(" ")}</p>
      {names.length > 0 && <Growth names={names} />}
      <Tiles />
      <table className="list cost-ops" aria-label="Cost of each op">
        <thead>
          <tr>
            <th>
              {opCount > ops.length ? `Top ${ops.length} of ${formatCount(opCount)} ops` : "Op"}
            </th>
            {KEYS.map((key) => (
              <th key={key} className="number" aria-sort={key === order ? "descending" : undefined}>
                <button
                  className="quiet"
                  aria-pressed={key === order}
                  title="Sort by this"
                  onClick={() => setOrder(key)}
                >
                  {key === "peak"
                    ? "Held"
                    : key === "transcendentals"
                      ? "Transc."
                      : QUANTITIES[key][0]}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {ops.map(({ name, range, figures }, i) => (
            <tr key={i}>
              <td>
                <span className="mono clip">{name}</span> <LineLink range={range} />
              </td>
              {KEYS.map((key) => (
                <Cell key={key} quantity={key} figure={figures[key]} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
