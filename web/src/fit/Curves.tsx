// The plots of a fit. They show the present choices: with no fit of those, the model as it stands.
import { extentsOf } from "@refinery/runner";
import { type Data, dataFor, numbersOf } from "@refinery/runner/fit";
import { InputError } from "@refinery/tensor";
import { tickStep } from "d3-array";
import { type ReactNode, type RefObject, useMemo, useRef } from "react";
import type { Figure } from "../plots/figure.ts";
import { unitOfInput, withUnit } from "../plots/labels.ts";
import { Plot } from "../plots/Plot.tsx";
import { extent } from "../plots/scale.ts";
import type { Table } from "../plots/table-of.ts";
import { TensorPlot } from "../plots/TensorPlot.tsx";
import { useTensors } from "../results/useTensors.ts";
import { keysInView } from "../run/shown.ts";
import { useRun } from "../run/state.ts";
import { own } from "../store/document.ts";
import { setPlot, useStore } from "../store/store.ts";
import type { Fitted, Profile } from "./fitting.ts";
import type { Goal } from "./goal.ts";
import { useSlice } from "./useSlice.tsx";

export interface SaveProps {
  readonly holder: RefObject<Element | null>;
  readonly table: () => Table;
}

interface Props {
  readonly goal: Goal;
  /** Only if the present choices made it. */
  readonly fitted: Fitted | undefined;
  readonly Save?: ((props: SaveProps) => ReactNode) | undefined;
}

const NO_CHOICE = {};

/** The measurements as the result's numbers, or why they cannot be. */
export function useData({ result, setup: { observed, sigma } }: Goal) {
  const sizes = useStore((state) => state.sizing?.sizes);
  const shape = sizes && extentsOf(result.shape, sizes);
  return useMemo((): { data?: Data; shape?: number[]; fault?: string } => {
    if (!observed || !shape) return {};
    try {
      return { shape, data: dataFor(result, shape, observed, sigma) };
    } catch (error) {
      if (error instanceof InputError) return { fault: error.message };
      throw error;
    }
  }, [result, observed, sigma, shape?.join()]);
}

/** Says what a curve is, if it is not simply the model at the inputs. */
function useCaveat(): string | undefined {
  return useRun(({ output, stale, activity: { kind } }) => {
    if (output && stale && (kind === "idle" || kind === "task"))
      return "The model's curve is out of date";
    return output && output.step > 1 ? `The model at step ${output.step} of Play` : undefined;
  });
}

function Compared(props: Props & { data: Data; shape: readonly number[] }): ReactNode {
  const { goal, fitted, data, shape, Save } = props;
  const slice = useSlice(goal.result, shape);
  const { x, pick, xLabel, yLabel, wholeX } = slice;
  const present = useRun(({ output }) => output?.results.get(goal.result.name));
  const caveat = useCaveat();
  const logY = useStore(({ document }) => own(document.plots, goal.result.name)?.logY);
  const holder = useRef<HTMLDivElement>(null);
  const curve = fitted?.curve ?? present;
  const band = fitted?.outcome?.band;
  const { top, bottom, reach, table } = useMemo(() => {
    const numbers = curve && numbersOf(curve);
    const model = numbers?.length === data.observed.length ? pick(numbers) : undefined;
    const [y, sigma, spread] = [data.observed, data.sigma, band].map((all) => all && pick(all));
    const residuals = model?.map((value, i) => (y![i] - value) / (sigma?.[i] ?? 1));
    // A point that was left out is no NaN of the model's.
    const measured = (values: Float64Array) => values.filter((_, i) => !Number.isNaN(y![i]));
    const points = { x: measured(x), style: "dots" } as const;
    const name = goal.setup.observed!.name;
    const line = model && { name: fitted ? "fit" : "model", x, y: model, spread };
    // The band is plainer here than beside the curve. Without a name, it needs no legend.
    const zero = {
      name: "",
      x,
      y: new Float64Array(x.length),
      spread: spread?.map((error, i) => error / (sigma?.[i] ?? 1)),
      style: "line",
    } as const;
    const [low, high] = (residuals && extent(residuals)) ?? [0, 0];
    const furthest = Math.max(-1.1 * low, 1.1 * high, sigma ? 3 : 0) || 1;
    const columns = { [xLabel]: x, measured: y, error: sigma, fit: model, "error of fit": spread };
    return {
      top: {
        kind: "lines",
        series: [
          { ...points, name, y: measured(y!), spread: sigma && measured(sigma) },
          ...(line ? [{ ...line, style: "line" } as const] : []),
        ],
      } satisfies Figure,
      bottom: {
        kind: "lines",
        series: residuals
          ? [{ ...points, name: "residual", y: measured(residuals) }, zero]
          : [{ ...points, name: "", y: [] }, zero],
      } satisfies Figure,
      // Far enough for a tick on each side of 0.
      reach: Math.max(furthest, 1.1 * tickStep(-furthest, furthest, 2)),
      table: Object.entries(columns).flatMap(([heading, values]) =>
        values ? [[heading, values] as const] : [],
      ),
    };
  }, [curve, band, data, x, pick, xLabel, !fitted]);
  return (
    <>
      <div className="fit-plot" ref={holder}>
        <Plot
          figure={top}
          label={`Measurements and ${fitted ? "the fitted curve" : "the model"}`}
          caveat={fitted ? undefined : caveat}
          {...{ yLabel, wholeX, logY }}
        />
        <div className="row fit-tools">
          {slice.picker}
          {Save && fitted?.outcome?.converged && <Save holder={holder} table={() => table} />}
        </div>
      </div>
      <div className="fit-residuals">
        <Plot
          figure={bottom}
          label="Residuals"
          yLabel={data.sigma ? "residual / σ" : "residual"}
          limits={[-reach, reach]}
          {...{ xLabel, wholeX }}
        />
      </div>
    </>
  );
}

function Measured(props: Props): ReactNode {
  const { data, shape, fault } = useData(props.goal);
  if (data && shape) return <Compared {...props} data={data} shape={shape} />;
  return (
    <p className="empty fit-plot">
      {fault ? (
        <span className="error">{fault}</span>
      ) : (
        "A fit changes some inputs until a result matches your measurements."
      )}
    </p>
  );
}

/** The document's own plot, at the fit's values. */
function Shown({ fitted }: Props): ReactNode {
  const { document, summary } = useStore();
  const keys = keysInView(document, summary);
  const present = useTensors(keys);
  const results = fitted?.results;
  const others = useMemo(() => new Map([...present, ...(results ?? [])]), [present, results]);
  const caveat = useCaveat();
  const [name] = keys;
  const tensor = others.get(name);
  if (!tensor?.shape.length) return null;
  return (
    <div className="fit-plot pane">
      {!fitted && caveat && <p className="toolbar warning">{caveat}.</p>}
      <TensorPlot
        {...{ name, tensor, others }}
        choice={own(document.plots, name) ?? NO_CHOICE}
        onChange={(choice) => setPlot(name, choice)}
        labels={document.labels}
      />
    </div>
  );
}

function Profiled({ goal, fitted, profile }: Props & { profile: Profile }): ReactNode {
  const { index, values, rises } = profile;
  const { labels, values: best, errors, isScaled } = fitted!.outcome!;
  const unit = useStore(({ document }) => unitOfInput(document.labels, labels[index]));
  const figure = useMemo((): Figure => {
    const pulls = Array.from({ length: 61 }, (_, i) => (i - 30) / 10);
    const x = pulls.map((pull) => best[index] + pull * errors![index]);
    return {
      kind: "lines",
      series: [
        { name: "profile", x: values, y: rises, style: "both" },
        { name: "from the error", x, y: pulls.map((pull) => pull ** 2) },
      ],
    };
  }, [profile]);
  return (
    <div className="fit-plot">
      <Plot
        figure={figure}
        label={`Profile of ${labels[index]}`}
        xLabel={withUnit(labels[index], unit)}
        yLabel={goal.isLikelihood ? "−2 Δ ln L" : isScaled ? "Δχ², scaled by the scatter" : "Δχ²"}
      />
    </div>
  );
}

export function Curves(props: Props): ReactNode {
  const profile = props.fitted?.profile;
  if (profile) return <Profiled {...props} profile={profile} />;
  return props.goal.isLikelihood ? <Shown {...props} /> : <Measured {...props} />;
}
