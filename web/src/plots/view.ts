import { contiguous, DTYPES, elementCount, isComplex, type Tensor } from "@refinery/tensor";
import type { PlotChoice } from "@refinery/workspace";
import type { ColorMap } from "./colors.ts";
import type { Grid } from "./figure.ts";

export type { PlotChoice };
export type ViewKind = NonNullable<PlotChoice["kind"]>;
export type Part = NonNullable<PlotChoice["part"]>;

export interface View {
  readonly kind: ViewKind;
  readonly part: Part;
  readonly axes: readonly number[];
  /** What each of `axes` is used for. */
  readonly roles: readonly string[];
  readonly at: readonly number[];
}

export function kindsFor(shape: readonly number[]): ViewKind[] {
  const last = shape[shape.length - 1];
  const fits: Record<ViewKind, boolean> = {
    lines: shape.length >= 1,
    histogram: shape.length >= 1,
    heatmap: shape.length >= 2,
    image: shape.length >= 3 && (last === 3 || last === 4),
    scatter: shape.length >= 2 && shape.some((size) => size >= 2 && size <= 8),
    scatter3d: shape.length >= 2 && shape.some((size) => size >= 3 && size <= 8),
    table: true,
  };
  return (Object.keys(fits) as ViewKind[]).filter((kind) => fits[kind]);
}

function defaultKind({ shape, dtype }: Tensor): ViewKind {
  const long = shape.filter((size) => size > 1);
  const last = shape[shape.length - 1];
  if (elementCount(shape) <= 4 || (long.length === 2 && Math.max(...long) <= 6)) return "table";
  if (long.length === 1) return "lines";
  if (dtype === "ui8" && kindsFor(shape).includes("image")) return "image";
  if (long.length <= 3 && DTYPES[dtype].kind === "float") {
    // Reactant reverses the axes, so the coordinates may come first.
    const coordinates = last <= 3 || long.length === 3 ? last : long[0];
    if (coordinates === 2) return "scatter";
    if (coordinates === 3) return "scatter3d";
  }
  return long.length === 2 && Math.min(...long) <= 7 ? "lines" : "heatmap";
}

function defaultAxes(shape: readonly number[], kind: ViewKind): number[] {
  const all = shape.map((_, axis) => axis);
  const long = all.filter((axis) => shape[axis] > 1);
  const pair = (long.length >= 2 ? long : all).slice(-2);
  if (kind === "histogram") return all;
  if (kind === "image") return all.slice(-3);
  if (kind === "lines") {
    if (long.length <= 1) return [long[0] ?? 0];
    return shape[pair[0]] >= shape[pair[1]] ? pair : pair.toReversed();
  }
  if (kind === "heatmap" || kind === "table") return pair;
  const least = kind === "scatter" ? 2 : 3;
  const coordinates = shape.findLastIndex((size) => size >= least && size <= 8);
  const rest = all.filter((axis) => axis !== coordinates);
  const spread = rest.filter((axis) => shape[axis] > 1);
  return [...(spread.length > 0 ? spread.slice(-2) : rest.slice(-1)), coordinates];
}

function rolesOf(kind: ViewKind, count: number): string[] {
  if (kind === "lines") return ["along", "one line per"].slice(0, count);
  if (kind === "scatter" || kind === "scatter3d") {
    return count === 3 ? ["steps", "bodies"] : ["points"];
  }
  return kind === "histogram" ? [] : ["rows", "columns"].slice(0, count);
}

export function resolveView(tensor: Tensor, choice: PlotChoice): View {
  const { shape } = tensor;
  const kind =
    choice.kind && kindsFor(shape).includes(choice.kind) ? choice.kind : defaultKind(tensor);
  const usual = defaultAxes(shape, kind);
  const roles = rolesOf(kind, usual.length);
  const chosen = choice.axes ?? [];
  const valid =
    chosen.length === usual.length &&
    new Set(chosen).size === chosen.length &&
    chosen.every((axis, i) => axis in shape && (i < roles.length || axis === usual[i]));
  const at = shape.map((size, axis) => Math.max(Math.min(choice.at?.[axis] ?? 0, size - 1), 0));
  return { kind, part: choice.part ?? "magnitude", axes: valid ? chosen : usual, roles, at };
}

export function colorMapOf({ dtype }: Tensor, { part }: View, choice: PlotChoice): ColorMap {
  return isComplex(dtype) && part === "phase" ? "cyclic" : (choice.colorMap ?? "viridis");
}

/** The axes in view, with the others sliced away. Copies nothing. */
export function inView(tensor: Tensor, { axes, at }: Pick<View, "axes" | "at">): Tensor {
  const { shape, strides } = tensor;
  const skipped = strides.map((stride, axis) => (axes.includes(axis) ? 0 : stride * at[axis]));
  return {
    ...tensor,
    shape: axes.map((axis) => shape[axis]),
    strides: axes.map((axis) => strides[axis]),
    offset: skipped.reduce((sum, skip) => sum + skip, tensor.offset),
  };
}

const PARTS: Readonly<Record<Part, (real: number, imaginary: number) => number>> = {
  magnitude: Math.hypot,
  phase: (real, imaginary) => Math.atan2(imaginary, real),
  real: (real) => real,
  imaginary: (_, imaginary) => imaginary,
};

export function gridOf(tensor: Tensor, part: Part = "magnitude"): Grid {
  const { shape, data } = contiguous(tensor);
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) {
    return { shape, values: Float64Array.from<bigint>(data, Number) };
  }
  if (!isComplex(tensor.dtype)) return { shape, values: data };
  const values = new Float64Array(data.length / 2);
  for (let i = 0; i < values.length; i++) values[i] = PARTS[part](data[2 * i], data[2 * i + 1]);
  return { shape, values };
}

/** The tensors that can share an axis with a line of this length. */
export function companions(
  shapes: readonly (readonly [name: string, shape: readonly number[]])[],
  length: number,
): string[] {
  return shapes.flatMap(([name, shape]) =>
    shape.length === 1 && shape[0] === length ? [name] : [],
  );
}
