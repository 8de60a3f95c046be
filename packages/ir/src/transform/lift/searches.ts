import { calleeOf, type Op, type Region, type Value, walk } from "../../core/module.ts";
import type { Dim } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import { formatDim } from "../../dims/spelling.ts";
import { countedLoop } from "../../queries/counted-loop.ts";
import type { Template } from "./align.ts";
import { staircase } from "./blocks.ts";
import { type Coverage, FAR } from "./coverage.ts";
import type { Fit } from "./report.ts";

// A binary search takes the same number of steps over a wide range of sizes, so exports seldom show
// that the number follows the size. Its form does.

const stepsFor = (length: number) => Math.ceil(Math.log2(length + 1));

/** For the bound of each loop that halves an integer and looks up an array, the arrays it may search. */
export function searchedArrays({ functions }: Template): Map<Op, Value[]> {
  const bodies = new Map(functions.map(({ name, body }) => [name, body]));
  const makers = new Map<Value, Op>();
  const loops: Op[] = [];
  for (const body of bodies.values()) {
    walk(body, (op) => {
      for (const value of op.results) makers.set(value, op);
      if (op.name === "stablehlo.while") loops.push(op);
    });
  }
  const found = new Map<Op, Value[]>();
  for (const loop of loops) {
    const bound = makers.get(countedLoop(loop)?.limit as Value);
    if (bound?.name !== "stablehlo.constant") continue;
    const arrays: Value[] = [];
    let halves = false;
    const inside = new Set<Region>([loop.regions[1]]);
    for (const region of inside) {
      walk(region, (op) => {
        const callee = bodies.get(calleeOf(op) ?? "");
        if (callee) inside.add(callee);
        const { type } = op.results[0] ?? {};
        const isInteger = type?.kind === "tensor" && /^u?i\d\d/.test(type.dtype);
        halves ||= isInteger && /divide$|shift_right/.test(op.name);
        if (/gather$|dynamic_slice$/.test(op.name)) arrays.push(op.operands[0]);
      });
    }
    if (halves) found.set(bound, arrays);
  }
  return found;
}

/** The count of steps as a formula, if it is that of a search along one of these axes. */
export function searchSteps(
  counts: readonly number[],
  axes: readonly Dim[],
  { samples, extrapolate }: Coverage,
): Fit<Dim> | undefined {
  const lengths = (axis: Dim) => samples.map((sizes) => evaluate(axis, sizes) ?? NaN);
  const searched = axes.filter((axis) => lengths(axis).every((n, k) => stepsFor(n) === counts[k]));
  const [axis] = searched;
  if (axis === undefined || searched.some((each) => typeof each === "number")) return undefined;
  const range = extrapolate ? [1, FAR] : lengths(axis);
  return {
    formula: staircase(axis, [Math.min(...range), Math.max(...range)], stepsFor).dim,
    basis: "proved",
    text: `ceil(log2(${formatDim(axis)} + 1))`,
    reason: "counts the steps of a binary search",
  };
}
