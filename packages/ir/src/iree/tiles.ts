// Whether the contractions of a model fill the tiles of a matrix intrinsic.
import type { Analysis, TensorShape } from "../analysis/analysis.ts";
import { checkSizes } from "../analysis/sizes.ts";
import { errorsOf } from "../core/diagnostic.ts";
import { type Op, type Span, walk } from "../core/module.ts";
import type { Dim, Sizes } from "../dims/dim.ts";
import { evaluate } from "../dims/evaluate.ts";
import { omit, pick } from "../ops/definition.ts";
import { attributesOf } from "../ops/registry.ts";
import type { Intrinsic } from "./intrinsics.ts";

/** How far to look on each side for a size that fills: twice the largest tile. */
const REACH = 256;

export interface AxisFit {
  readonly axis: "M" | "N" | "K";
  readonly size: number;
  readonly tile: number;
  readonly fills: boolean;
  /** The nearest sizes that fill; there is none below the first tile. */
  readonly below: number | undefined;
  readonly above: number;
  /** The smallest change of one dimension that fills this axis, if any does. */
  readonly fix: { readonly dimension: string; readonly size: number } | undefined;
}

export interface TileFit {
  readonly span: Span | undefined;
  readonly name: string;
  readonly axes: readonly AxisFit[];
  /** The share of the padded tiles' arithmetic that is the model's own. */
  readonly used: number;
  /** Whether the operands have the intrinsic's element types. */
  readonly typesMatch: boolean;
}

/** The sizes whose products are M, N and K. */
type Factors = readonly [readonly Dim[], readonly Dim[], readonly Dim[]];

/** One entry per contraction whose sizes are known, in the order of the text. */
export function tileFits(analysis: Analysis, sizes: Sizes, intrinsic: Intrinsic): TileFit[] {
  const tiles = [intrinsic.m, intrinsic.n, intrinsic.k];
  const fixes = new Map<string, AxisFit["fix"]>();
  const fitOf = (dims: readonly Dim[], index: number): AxisFit => {
    const [size, tile] = [product(dims, sizes), tiles[index]];
    const fills = size % tile === 0;
    const key = JSON.stringify([dims, tile]);
    if (!fills && !fixes.has(key)) fixes.set(key, nearestFill(analysis, sizes, dims, tile));
    const [below, above] = [Math.floor(size / tile) * tile, Math.ceil(size / tile) * tile];
    const axis = (["M", "N", "K"] as const)[index];
    return { axis, size, tile, fills, below: below || undefined, above, fix: fixes.get(key) };
  };

  const fits: TileFit[] = [];
  const faulty = new Set(errorsOf(analysis.diagnostics).map(({ span }) => span));
  for (const { func, shapes } of analysis.instances) {
    walk(func.body, (op) => {
      const [lhs, rhs, result] = [op.operands[0], op.operands[1], op.results[0]].map((value) =>
        shapes.get(value),
      );
      if (lhs?.kind !== "tensor" || rhs?.kind !== "tensor" || result?.kind !== "tensor") return;
      const factors = faulty.has(op.span) ? undefined : factorsOf(op, lhs, rhs, result);
      if (!factors?.every((dims) => product(dims, sizes) > 0)) return;
      const axes = factors.map(fitOf);
      const [a, b] = intrinsic.elementTypes;
      fits.push({
        span: op.span,
        name: op.name,
        axes,
        used: axes.reduce((share, { size, above }) => (share * size) / above, 1),
        typesMatch: lhs.dtype === a && rhs.dtype === b,
      });
    });
  }
  return fits.sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
}

function factorsOf(
  op: Op,
  { shape: lhs }: TensorShape,
  { shape: rhs }: TensorShape,
  { shape: result }: TensorShape,
): Factors | undefined {
  if (op.name === "stablehlo.dot") return [lhs.slice(0, -1), rhs.slice(1), lhs.slice(-1)];
  if (op.name === "stablehlo.dot_general") {
    const { numbers: n } = attributesOf(op, op.name);
    return [
      omit(lhs, [...n.lhsBatching, ...n.lhsContracting]),
      omit(rhs, [...n.rhsBatching, ...n.rhsContracting]),
      pick(lhs, n.lhsContracting),
    ];
  }
  if (op.name !== "stablehlo.convolution") return undefined;
  // As an implicit product: a row per output position, and a column per output feature.
  const { numbers: n, featureGroupCount } = attributesOf(op, op.name);
  if (featureGroupCount !== 1) return undefined;
  return [
    omit(result, [n.outputFeature]),
    [result[n.outputFeature]],
    omit(rhs, [n.kernelOutputFeature]),
  ];
}

/** NaN when a size is unknown. */
function product(dims: readonly Dim[], sizes: Sizes): number {
  return dims.reduce<number>((total, dim) => total * (evaluate(dim, sizes) ?? NaN), 1);
}

function nearestFill(
  analysis: Analysis,
  sizes: Sizes,
  dims: readonly Dim[],
  tile: number,
): AxisFit["fix"] {
  for (let distance = 1; distance <= REACH; distance++) {
    for (const { name } of analysis.dimensions) {
      for (const size of [sizes[name] + distance, sizes[name] - distance]) {
        const changed = { ...sizes, [name]: size };
        const total = size > 0 ? product(dims, changed) : 0;
        if (
          total > 0 &&
          total % tile === 0 &&
          errorsOf(checkSizes(analysis, changed)).length === 0
        ) {
          return { dimension: name, size };
        }
      }
    }
  }
  return undefined;
}
