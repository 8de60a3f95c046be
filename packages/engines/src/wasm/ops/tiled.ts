// A contraction as a BLAS would run it: the right operand packed into narrow panels that stay in
// cache, and a tile of sums held in registers.
import { pick } from "@refinery/ir";
import { elementCount } from "@refinery/tensor";
import { clampIndex, divMod, type Index, plus, scaled } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { otherAxes, place } from "../graph/axes.ts";
import { type Graph, type NodeType, stored } from "../graph/graph.ts";
import { type Node, range, type Shape } from "../graph/node.ts";
import type { Kernel } from "../graph/kernel.ts";
import { combineOver, combinerOf, fromZero } from "./combine.ts";
import { view } from "./movement.ts";

export interface Contraction {
  readonly lhs: Node;
  readonly rhs: Node;
  /** Of the summed axes. */
  readonly extents: Shape;
  readonly lhsAt: (index: Index, inner: Index) => Index;
  readonly rhsAt: (index: Index, inner: Index) => Index;
  /** The result's axes along which only `lhs` changes. */
  readonly rows: readonly number[];
  /** Those along which only `rhs` does, with its own axis. */
  readonly columns: readonly { readonly axis: number; readonly rhsAxis: number }[];
}

/** Four rows of two vectors leave room for the operands in x86's sixteen registers. */
const TILE_ROWS = 4;
const TILE_COLUMNS = { f32: 8, f64: 4 };
const MIN_PRODUCTS = 1 << 15;
/** Longer sums are added in blocks of this length, as a BLAS adds them. */
const BLOCK = 256;

/** Calls `body` inside a loop over whole groups of `size`, and again for what is left over. */
function inGroups(
  k: Kernel,
  extent: number,
  size: number,
  body: (first: Expr, count: number) => void,
): void {
  const groups = Math.floor(extent / size);
  if (groups > 0) k.loop(groups, (group) => body(scaled(group, size), size));
  if (extent % size > 0) body(k.pool.index(groups * size), extent % size);
}

/** Undefined where tiles would not pay. */
export function tiled(graph: Graph, type: NodeType, contraction: Contraction): Node | undefined {
  const { dtype, shape } = type;
  const { lhs, rhs, extents, lhsAt, rhsAt } = contraction;
  const row = contraction.rows.findLast((axis) => shape[axis] >= TILE_ROWS);
  const column = contraction.columns.findLast(({ axis }) => shape[axis] > 4);
  const depth = elementCount(extents);
  if ((dtype !== "f32" && dtype !== "f64") || row === undefined || !column) return undefined;
  if (depth <= 4 || depth * elementCount(shape) < MIN_PRODUCTS) return undefined;

  const width = TILE_COLUMNS[dtype];
  const { axis, rhsAxis } = column;
  const packedShape = [Math.ceil(shape[axis] / width), ...rhs.shape.toSpliced(rhsAxis, 1), width];
  const packed = stored(
    view(graph, rhs, packedShape, ([panel, ...rest]) =>
      rest
        .slice(0, -1)
        .toSpliced(rhsAxis, 0, clampIndex(plus(panel, rest.at(-1)!, width), 0, shape[axis] - 1)),
    ),
  );
  const sum = combinerOf("stablehlo.add", dtype, BLOCK)!;
  const others = otherAxes(shape.length, [row, axis]);

  return graph.procedure([type], [lhs, packed], (k, [output]) => {
    function element(index: Index): void {
      const total = combineOver(k.pool, index, extents, sum, (inner) => {
        const source = rhsAt(index, inner);
        const [panel, lane] = divMod(source[rhsAxis], width);
        const [right] = k.read(packed, [panel, ...source.toSpliced(rhsAxis, 1), lane]);
        return [k.read(lhs, lhsAt(index, inner))[0].mul(right)];
      });
      k.store(output, index, fromZero(sum, total));
    }
    k.nest(pick(shape, others), 0, (outer) =>
      inGroups(k, shape[axis], width, (left, columns) =>
        inGroups(k, shape[row], TILE_ROWS, (top, rows) =>
          k.loop(columns, (lane) => {
            if (columns === width) lane.loop!.lanes = width;
            for (const i of range(rows))
              element(
                place([...outer, scaled(top, 1, i), plus(left, lane)], [...others, row, axis]),
              );
          }),
        ),
      ),
    );
  })[0];
}
