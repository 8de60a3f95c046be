import type { Port } from "@refinery/ir";
import { extentsOf } from "@refinery/runner";
import { DTYPES, elementCount, isComplex, unravel } from "@refinery/tensor";
import { type ReactNode, useMemo, useState } from "react";
import { partLabel, unitOf, withUnit } from "../plots/labels.ts";
import { gridOf } from "../plots/view.ts";
import { useTensors } from "../results/useTensors.ts";
import { inputKey, labelOf, own } from "../store/document.ts";
import { type State, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";

/** A result with more values in a row is drawn end to end. */
const MAX_CURVES = 32;

/** One curve of a result, in order along its axis. */
export interface Slice {
  readonly name: string;
  /** The index when there is no other axis. */
  readonly x: Float64Array;
  readonly xLabel: string;
  readonly yLabel: string;
  readonly wholeX: boolean;
  /** From numbers laid out as the result's are. */
  readonly pick: (numbers: ArrayLike<number>) => Float64Array;
  readonly picker: ReactNode;
}

/** The axis that the result's plot has, else the one input of that length, with data preferred. */
function axisKey({ document, summary, sizing }: State, result: string, length: number) {
  const isAlong = ({ shape, dtype }: Port) =>
    !isComplex(dtype) && extentsOf(shape, sizing?.sizes ?? {})?.join() === String(length);
  const chosen = own(document.plots, result)?.x;
  const inputs = summary?.arguments.filter(isAlong).map(({ name }) => name) ?? [];
  if (inputs.some((name) => inputKey(name) === chosen)) return chosen;
  if (summary?.results.some((port) => port.name === chosen && isAlong(port))) return chosen;
  const held = inputs.filter((name) => !document.fit?.free.some((free) => free.name === name));
  const data = held.filter((name) => own(document.inputs, name)?.kind === "array");
  const [only, other] = data.length > 0 ? data : held;
  return only === undefined || other !== undefined ? undefined : inputKey(only);
}

/** `isPresent` is false for numbers that other choices made, to which today's axis does not belong. */
export function useSlice(
  { name: result, dtype }: Pick<Port, "name" | "dtype">,
  shape: readonly number[],
  isPresent = true,
): Slice {
  const { lanes } = DTYPES[dtype];
  const width = elementCount(shape.slice(1));
  const inRow = width > MAX_CURVES || width === 0 ? 1 : width;
  const length = elementCount(shape) / inRow;
  const curves = inRow * lanes;
  const [wanted, setWanted] = useState(0);
  const curve = wanted < curves ? wanted : 0;
  const key = useStore((state) => (isPresent ? axisKey(state, result, length) : undefined));
  const labels = useStore((state) => state.document.labels);
  const plot = useStore((state) => own(state.document.plots, result));
  const tensors = useTensors(key === undefined ? [] : [key]);
  const axis = key === undefined ? undefined : tensors.get(key);
  const { x, order, hasAxis } = useMemo(() => {
    const values = axis && elementCount(axis.shape) === length ? gridOf(axis).values : undefined;
    const places = Uint32Array.from({ length }, (_, i) => i);
    if (values) places.sort((a, b) => values[a] - values[b]);
    const along = Float64Array.from(places, (i) => values?.[i] ?? i);
    return { x: along, order: places, hasAxis: values !== undefined };
  }, [axis, length]);
  const pick = useMemo(
    () => (numbers: ArrayLike<number>) =>
      Float64Array.from(order, (i) => numbers[i * curves + curve]),
    [order, curves, curve],
  );
  const nameOf = (at: number) => {
    const place = unravel(shape.slice(1), Math.floor(at / lanes)).join(", ");
    const part = lanes > 1 ? (["real", "imaginary"] as const)[at % lanes] : undefined;
    return partLabel(labelOf(result) + (inRow > 1 ? `[:, ${place}]` : ""), part);
  };
  const axisName = key !== undefined && hasAxis && labelOf(key.replace(/^input\./, ""));
  return {
    name: nameOf(curve),
    x,
    pick,
    wholeX: !hasAxis,
    xLabel: axisName ? withUnit(axisName, unitOf(labels, key)) : "index",
    yLabel: withUnit((curves === 1 && plot?.yLabel) || nameOf(curve), unitOf(labels, result)),
    picker: curves > 1 && (
      <Select
        label="Curve to show"
        value={String(curve)}
        options={Array.from({ length: curves }, (_, at) => [String(at), nameOf(at)] as const)}
        onChange={(at) => setWanted(Number(at))}
      />
    ),
  };
}
