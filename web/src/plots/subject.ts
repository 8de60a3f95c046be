// From a tensor and its settings to what is drawn and what that is called.
import { elementCount, isComplex, type Tensor } from "@refinery/tensor";
import type { Labels } from "@refinery/workspace";
import { labelOf } from "../store/document.ts";
import type { Figure, Series, Style } from "./figure.ts";
import { partLabel, unitOf, withUnit } from "./labels.ts";
import { colorMapOf, gridOf, inView, type PlotChoice, type View } from "./view.ts";

export const MAX_SERIES = 64;

export interface Subject {
  /** The tensor's key. */
  readonly name: string;
  readonly tensor: Tensor;
  readonly view: View;
  readonly choice: PlotChoice;
  /** The tensors that `choice` draws with this one. */
  readonly others?: ReadonlyMap<string, Tensor> | undefined;
  readonly labels?: Labels | undefined;
}

function quantity({ view, labels }: Subject, key: string, tensor: Tensor, suffix = "") {
  const part = isComplex(tensor.dtype) ? view.part : undefined;
  const name = partLabel(labelOf(key) + suffix, part);
  const unit = unitOf(labels, key, part);
  return { name, unit, heading: withUnit(name, unit) };
}

/** Another tensor, if it can share an axis with the lines. */
function companion({ tensor, view, others }: Subject, key: string | undefined) {
  const other = key === undefined || view.kind !== "lines" ? undefined : others?.get(key);
  const fits = other?.shape.length === 1 && other.shape[0] === tensor.shape[view.axes[0]];
  return fits ? other : undefined;
}

function overlaysOf(subject: Subject) {
  return (subject.choice.overlays ?? []).flatMap(({ name, style }) => {
    const tensor = companion(subject, name);
    return tensor ? [{ ...quantity(subject, name, tensor), tensor, style }] : [];
  });
}

export function captionsOf(subject: Subject) {
  const { name, tensor, choice } = subject;
  const { unit, heading } = quantity(subject, name, tensor);
  const x = companion(subject, choice.x);
  const along = x && quantity(subject, choice.x!, x);
  return {
    value: heading,
    unit,
    across: along && withUnit(choice.xLabel ?? along.name, along.unit),
    coordinate: (c: number) => quantity(subject, name, tensor, ` ${"xyz"[c] ?? c}`).heading,
    /** Whether one unit goes for all the lines. */
    sharesUnit: overlaysOf(subject).every((each) => each.unit === unit),
  };
}

export function styleOf(subject: Subject): Style {
  const { tensor, view, choice } = subject;
  const { xLabel, yLabel, logX, logY, limits } = choice;
  const { value, unit, across, coordinate, sharesUnit } = captionsOf(subject);
  const style = { xLabel, yLabel, logX, logY, limits, colorMap: colorMapOf(tensor, view, choice) };
  // A bare name stands above the plot already.
  const isWorthSaying = unit !== undefined || isComplex(tensor.dtype);
  const label = (chosen: string | undefined, usual: string) =>
    chosen ? withUnit(chosen, unit) : isWorthSaying ? usual : undefined;
  switch (view.kind) {
    case "lines": {
      const isAlone = overlaysOf(subject).length === 0;
      const shared = isAlone ? label(yLabel, value) : yLabel ? withUnit(yLabel, unit) : unit;
      return { ...style, xLabel: across ?? xLabel, yLabel: sharesUnit ? shared : yLabel };
    }
    case "histogram":
      return { ...style, xLabel: label(xLabel, value) };
    case "scatter":
      return {
        ...style,
        xLabel: label(xLabel, coordinate(0)),
        yLabel: label(yLabel, coordinate(1)),
      };
    case "scatter3d":
      return { ...style, valueLabel: unit };
    default:
      return { ...style, valueLabel: label(undefined, value) };
  }
}

function ascends(values: ArrayLike<number>): boolean {
  for (let i = 1; i < values.length; i++) if (values[i] < values[i - 1]) return false;
  return true;
}

type Headed = Series & { readonly heading: string };

/** Undefined for a table, and for a tensor with no elements. */
export function figureOf(
  subject: Subject,
  maxSeries = MAX_SERIES,
): Exclude<Figure, { kind: "lines" }> | { kind: "lines"; series: Headed[] } | undefined {
  const { name, tensor, view, choice } = subject;
  const { kind, part } = view;
  if (kind === "table" || elementCount(tensor.shape) === 0) return undefined;
  const shown = inView(tensor, view);
  if (kind === "histogram") return { kind, values: gridOf(shown, part).values };
  if (kind !== "lines") return { kind, grid: gridOf(shown, part) };

  const count = shown.shape[1] ?? 1;
  const along = companion(subject, choice.x);
  const x = along && gridOf(along, part).values;
  const usual = x && !ascends(x) ? "dots" : undefined;
  const own = Array.from({ length: Math.min(count, maxSeries) }, (_, index) => ({
    ...quantity(subject, name, tensor, count > 1 ? ` ${index}` : ""),
    tensor: inView(shown, { axes: [0], at: [0, index] }),
    style: undefined,
  }));
  const { sharesUnit } = captionsOf(subject);
  const series = [...own, ...overlaysOf(subject)].map((line): Headed => ({
    name: sharesUnit ? line.name : line.heading,
    heading: line.heading,
    x,
    y: gridOf(line.tensor, part).values,
    style: line.style ?? usual,
  }));
  return { kind, series };
}
