import { customCallTarget, type Module, type Op, readLibraryCall, walk } from "@refinery/ir";
import { zeros } from "@refinery/tensor";
import type { CustomKernels } from "../../custom/kernel.ts";
import type { Node } from "../graph/node.ts";
import { CONTRACTION } from "../ops/contraction.ts";
import { elementwise } from "../ops/elementwise.ts";
import { FFT } from "../ops/fft.ts";
import { INDEXING } from "../ops/indexing.ts";
import { MOVEMENT } from "../ops/movement.ts";
import { REDUCTION } from "../ops/reduction.ts";
import { MAX_INDEX, type Rule, type Site } from "../ops/site.ts";
import { SORT } from "../ops/sort.ts";
import { WINDOW } from "../ops/window.ts";

const RULES = new Map(
  [MOVEMENT, INDEXING, REDUCTION, WINDOW, CONTRACTION, SORT, FFT].flatMap((family) =>
    Object.entries(family),
  ),
);

function isLinearAlgebra(op: Op): boolean {
  if (op.name === "stablehlo.cholesky" || op.name === "stablehlo.triangular_solve") return true;
  return readLibraryCall(op) !== undefined;
}

/** For the ops of no family. Linear algebra is large, so only a module that has some loads it. */
export async function remainingRule(core: Module, kernels: CustomKernels): Promise<Rule> {
  const ops = new Set<Op>();
  for (const { body } of core.functions) {
    walk(body, (op) => {
      if (!kernels.has(customCallTarget(op) ?? "") && isLinearAlgebra(op)) ops.add(op);
    });
  }
  if (ops.size === 0) return elementwise;
  const { linearAlgebra } = await import("../linalg/index.ts");
  return (site) => (ops.has(site.op) ? linearAlgebra : elementwise)(site);
}

/** The op's results as nodes, or undefined if it is one for the interpreter. */
export function translate(site: Site, otherwise: Rule): readonly Node[] | undefined {
  const { graph, op, operands, types } = site;
  if ([...operands, ...types].some(({ shape }) => shape.some((size) => size > MAX_INDEX)))
    return undefined;
  const rule = RULES.get(op.name);
  if (rule && types.every(({ shape }) => shape.includes(0))) {
    return types.map(({ dtype, shape }) => graph.constant(zeros(dtype, shape)));
  }
  const results = (rule ?? otherwise)(site);
  return results && "id" in results ? [results] : results;
}
