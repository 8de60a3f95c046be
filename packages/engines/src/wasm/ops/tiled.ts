// A contraction as a BLAS would run it: one operand packed into narrow panels that stay in cache,
// and a tile of sums held in registers.
import { pick } from "@refinery/ir";
import { DTYPES, elementCount, realPart } from "@refinery/tensor";
import { clampIndex, type Index, plus, scaled, unflatten } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { otherAxes, place } from "../graph/axes.ts";
import { type Graph, type NodeType, stored } from "../graph/graph.ts";
import { bytesOf, type Element, type Node, range, type Reader, type Shape } from "../graph/node.ts";
import { stepAlong } from "../graph/step.ts";
import { combineOver, fromZero, sumOfProducts } from "./combine.ts";
import { complexProduct } from "./complex.ts";
import { view } from "./movement.ts";

export interface Factor {
  readonly node: Node;
  readonly at: (index: Index, inner: Index) => Index;
  /** The result's axes along which only it changes, each with its own axis if that is plainly one. */
  readonly free: readonly { readonly axis: number; readonly own?: number }[];
  /** Its axis that the innermost sum runs along. */
  readonly summed: number | undefined;
}

export interface Contraction {
  readonly lhs: Factor;
  readonly rhs: Factor;
  /** Of the summed axes. */
  readonly extents: Shape;
}

/** Rows by vectors. Each leaves room for the operands in x86's sixteen registers. */
const TILES = {
  real: [
    [4, 2],
    [5, 2],
    [3, 3],
    [8, 1],
    [2, 4],
    [4, 1],
  ],
  complex: [[3, 1]],
};
const MIN_PRODUCTS = 1 << 15;
/** Longer sums are added in blocks of this length, as a BLAS adds them. */
const BLOCK = 256;
/** What is read again and again should fit in this much of the second-level cache. */
const CACHE_BYTES = 1 << 17;
/** A factor this small stays in the first-level cache, however it is laid out. */
const SMALL_BYTES = 1 << 14;

/** The last group starts early, and repeats some of its neighbour's work, so that all are whole. */
const startOf = (group: Expr, size: number, extent: number): Expr =>
  clampIndex(scaled(group, size), 0, extent - size);

/** Lays a factor out in panels of `size` along its axis `own`, and reads it from there. */
function packed(graph: Graph, { node, at }: Factor, own: number, size: number) {
  const extent = node.shape[own];
  const shape = [Math.ceil(extent / size), ...node.shape.toSpliced(own, 1), size];
  const panels = stored(
    view(graph, node, shape, ([panel, ...rest]) =>
      rest.slice(0, -1).toSpliced(own, 0, plus(startOf(panel, size, extent), rest.at(-1)!)),
    ),
  );
  const read = (r: Reader, index: Index, inner: Index, panel: Expr, lane: Expr): Element =>
    r.read(panels, [panel, ...at(index, inner).toSpliced(own, 1), lane]);
  return { node: panels, read };
}

const inPlace = ({ node, at }: Factor) => ({
  node,
  read: (r: Reader, index: Index, inner: Index): Element => r.read(node, at(index, inner)),
});

const isContiguous = ({ node, summed }: Factor): boolean => stepAlong(node, summed!) === 1;

/** Undefined where tiles would not pay. */
export function tiled(graph: Graph, type: NodeType, contraction: Contraction): Node | undefined {
  const { dtype, shape } = type;
  const { lhs, rhs, extents } = contraction;
  const depth = elementCount(extents);
  if (!["f32", "f64"].includes(realPart(dtype))) return undefined;
  if (depth <= 4 || depth * elementCount(shape) < MIN_PRODUCTS) return undefined;
  const sides = (splat: Factor, wide: Factor) => {
    const row = splat.free.findLast(({ axis }) => shape[axis] >= 4);
    const column = wide.free.findLast(({ axis, own }) => shape[axis] > 4 && own !== undefined);
    return row && column && { splat, wide, row, column };
  };
  // Packing a large factor for the sake of a few rows takes as long as the product.
  const turns = rhs.node.size > 2 * lhs.node.size && isContiguous(rhs);
  const chosen = (turns ? sides(rhs, lhs) : undefined) ?? sides(lhs, rhs);
  if (!chosen) return undefined;

  const { splat, wide, row, column } = chosen;
  const [m, n] = [shape[row.axis], shape[column.axis]];
  const { lanes: parts, storage } = DTYPES[dtype];
  const [{ height, width }] = TILES[parts === 2 ? "complex" : "real"]
    .map(([rows, vectors]) => ({
      height: rows,
      vectors,
      width: (16 * vectors) / storage.BYTES_PER_ELEMENT,
    }))
    .filter((tile) => tile.height <= m && tile.width <= n)
    .map((tile) => {
      const step = Math.max(tile.height * tile.vectors * parts, 8) + tile.height + tile.vectors;
      return { ...tile, cost: Math.ceil(m / tile.height) * Math.ceil(n / tile.width) * step };
    })
    .sort((a, b) => a.cost - b.cost);
  const [tiles, panels] = [Math.ceil(m / height), Math.ceil(n / width)];

  const line = bytesOf({ dtype, size: depth });
  const right =
    line * n <= SMALL_BYTES && stepAlong(wide.node, column.own!) === 1
      ? inPlace(wide)
      : packed(graph, wide, column.own!, width);
  const left =
    row.own !== undefined && panels > 2 && bytesOf(splat.node) > CACHE_BYTES && !isContiguous(splat)
      ? packed(graph, splat, row.own, height)
      : inPlace(splat);
  const blocks =
    line * n <= CACHE_BYTES
      ? tiles
      : Math.min(Math.ceil((line * m) / CACHE_BYTES), Math.ceil(tiles / 8));
  const perBlock = Math.ceil(tiles / blocks);
  const sum = sumOfProducts(dtype, BLOCK);
  const others = otherAxes(shape.length, [row.axis, column.axis]);

  return graph.procedure([type], [left.node, right.node], (k, [output]) => {
    function tile(outer: Index, group: Expr, panel: Expr): void {
      k.loop(width, (lane) => {
        lane.loop!.lanes = width;
        for (const i of range(height)) {
          const position = [
            scaled(startOf(group, height, m), 1, i),
            plus(startOf(panel, width, n), lane),
          ];
          const index = place([...outer, ...position], [...others, row.axis, column.axis]);
          const total = combineOver(k.pool, index, extents, sum, (inner) => {
            const a = left.read(k, index, inner, group, k.pool.index(i));
            const b = right.read(k, index, inner, panel, lane);
            return parts === 2 ? complexProduct(a, b) : [a[0].mul(b[0])];
          });
          k.store(output, index, fromZero(sum, total));
        }
      });
    }
    // One outer loop gives threads enough trips to share.
    const grid = [
      ...pick(shape, others),
      Math.ceil(tiles / perBlock),
      ...(perBlock > 1 ? [panels] : []),
    ];
    k.loop(elementCount(grid), (trip) => {
      const outer = unflatten(trip, grid);
      const [block, panel] = outer.splice(others.length);
      if (!panel) k.loop(panels, (each) => tile(outer, block, each));
      else k.loop(perBlock, (i) => tile(outer, plus(startOf(block, perBlock, tiles), i), panel));
    });
  })[0];
}
