import { zeros } from "@refinery/tensor";
import type { Node } from "../graph/node.ts";
import { CONTRACTION } from "../ops/contraction.ts";
import { elementwise } from "../ops/elementwise.ts";
import { FFT } from "../ops/fft.ts";
import { INDEXING } from "../ops/indexing.ts";
import { MOVEMENT } from "../ops/movement.ts";
import { REDUCTION } from "../ops/reduction.ts";
import { MAX_INDEX, type Site } from "../ops/site.ts";
import { SORT } from "../ops/sort.ts";
import { WINDOW } from "../ops/window.ts";

const RULES = new Map(
  [MOVEMENT, INDEXING, REDUCTION, WINDOW, CONTRACTION, SORT, FFT].flatMap((family) =>
    Object.entries(family),
  ),
);

/** The op's results as nodes, or undefined if it is one for the interpreter. */
export function translate(site: Site): readonly Node[] | undefined {
  const { graph, op, operands, types } = site;
  if ([...operands, ...types].some(({ shape }) => shape.some((size) => size > MAX_INDEX)))
    return undefined;
  const rule = RULES.get(op.name);
  if (rule && types.every(({ shape }) => shape.includes(0))) {
    return types.map(({ dtype, shape }) => graph.constant(zeros(dtype, shape)));
  }
  const results = (rule ?? elementwise)(site);
  return results && "id" in results ? [results] : results;
}
