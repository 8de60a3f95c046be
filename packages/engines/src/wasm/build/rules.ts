import {
  customCallTarget,
  each,
  type Module,
  type Op,
  opsWith,
  readLibraryCall,
  ruleFor,
  type RuleTable,
  walk,
} from "@refinery/ir";
import { zeros } from "@refinery/tensor";
import type { CustomKernels } from "../../custom-kernel.ts";
import type { Node } from "../graph/node.ts";
import { CONTRACTION } from "../ops/contraction.ts";
import { elementwise } from "../ops/elementwise.ts";
import { FFT } from "../ops/fft.ts";
import { INDEXING } from "../ops/indexing.ts";
import { MOVEMENT } from "../ops/movement.ts";
import { REDUCTION } from "../ops/reduction.ts";
import { MAX_INDEX, type Results, type Site } from "../ops/site.ts";
import { SORT } from "../ops/sort.ts";
import { WINDOW } from "../ops/window.ts";

/** `build.ts` has these. */
type Control = "func.call" | "stablehlo.while" | "stablehlo.if" | "stablehlo.case";
const LINEAR_ALGEBRA = ["stablehlo.cholesky", "stablehlo.triangular_solve"] as const;
const CHECKS = [
  "check.expect_eq",
  "check.expect_almost_eq",
  "check.expect_close",
  "check.eq",
] as const;
const RARE = [
  "chlo.ragged_dot",
  "chlo.scan",
  "stablehlo.rng",
  "stablehlo.rng_bit_generator",
] as const;

/** What is refused here runs on the interpreter. */
const RULES: Omit<RuleTable<Site, Results>, Control | (typeof LINEAR_ALGEBRA)[number]> = {
  ...each([...opsWith("core", "elementwise"), "stablehlo.bitcast_convert"], () => elementwise),
  ...MOVEMENT,
  ...INDEXING,
  ...REDUCTION,
  ...WINDOW,
  ...CONTRACTION,
  ...SORT,
  ...FFT,
  ...each(RARE, () => ({ refused: "it is seldom used" })),
  ...each([...CHECKS, "stablehlo.custom_call"], () => ({ refused: "it needs the host" })),
};

/** Gives an op's results as nodes, or undefined if it is one for the interpreter. */
export type Translate = (site: Site) => readonly Node[] | undefined;

/** Linear algebra is large, so it is loaded as a module turns out to need it: `build` may run again. */
export async function withTranslator<Built>(
  core: Module,
  kernels: CustomKernels,
  build: (translate: Translate) => Built,
): Promise<Built> {
  const algebra = new Set<Op>();
  for (const { body } of core.functions) {
    walk(body, (op) => {
      if (kernels.has(customCallTarget(op) ?? "")) return;
      if (LINEAR_ALGEBRA.some((name) => name === op.name) || readLibraryCall(op)) algebra.add(op);
    });
  }
  const library =
    algebra.size > 0 ? (await import("../linalg/index.ts")).linearAlgebra() : undefined;
  const translate: Translate = (site) => {
    const { graph, op, operands, types } = site;
    const rule = algebra.has(op) ? library!.rule : ruleFor<Site, Results>(RULES, op);
    if (typeof rule !== "function") return undefined;
    if ([...operands, ...types].some(({ shape }) => shape.some((size) => size > MAX_INDEX)))
      return undefined;
    if (types.every(({ shape }) => shape.includes(0)))
      return types.map(({ dtype, shape }) => graph.constant(zeros(dtype, shape)));
    const results = rule(site);
    return results && "id" in results ? [results] : results;
  };
  let built = build(translate);
  while (await library?.loadMissing()) built = build(translate);
  return built;
}
