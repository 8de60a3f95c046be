import { rowMajorStrides } from "@refinery/tensor";
import { dot, strideOf } from "../expr/affine.ts";
import { Loop, Pool } from "../expr/expr.ts";
import { exprType, type Node, partsOf, type Reader } from "./node.ts";

/** How far apart a node's neighbours along `axis` lie in memory, seen through any views. */
export function stepAlong(node: Node, axis: number): number | undefined {
  const pool = new Pool();
  const loop = new Loop(pool, undefined, node.shape[axis], false);
  let step: number | undefined;
  const reader: Reader = {
    pool,
    read({ formula, stored, shape, dtype }, index) {
      if (formula?.inputs.length === 1 && !formula.cost && !stored)
        return formula.at(index, reader);
      step = strideOf(dot(pool, index, rowMajorStrides(shape)), loop);
      return partsOf(dtype, () => pool.constant(exprType(dtype), 0));
    },
  };
  reader.read(
    node,
    node.shape.map((_, a) => (a === axis ? loop.index : pool.index(0))),
  );
  return step;
}
