// The regions of reduce, scatter and sort, and elementwise branches, as functions on elements.
import {
  calleeOf,
  capturedBy,
  denseTensor,
  literalOf,
  type Region,
  staticTensor,
  type Value,
  yielded,
} from "@refinery/ir";
import type { Expr } from "../expr/expr.ts";
import type { Element, Node, Reader, Shape } from "../graph/node.ts";
import { choose, elementFunction } from "./elementwise.ts";
import { splatted } from "./movement.ts";
import type { Site } from "./site.ts";

/** Larger bodies, and calls that recur, go to the interpreter. */
const MAX_OPS = 200;

export interface Body {
  /** What it reads besides its arguments. */
  readonly inputs: readonly Node[];
  readonly cost: number;
  apply(args: readonly Element[], reader: Reader): Element[];
}

/** Which of its regions an `if` or a `case` runs. One that is out of range takes the last. */
export function branchOf(selector: Expr, arms: readonly Element[]): Element {
  if (selector.type === "bool") return choose(selector, arms[0], arms[1]);
  return arms.reduceRight((rest, arm, i) => choose(selector.eq(i), arm, rest));
}

/** Its values must be scalars, or have `shape`. Of those, the reader is asked for no position. */
export function compileBody(
  { graph, functions, outer }: Site,
  body: Region,
  shape: Shape = [],
): Body | undefined {
  type Instruction = (slots: readonly Element[], reader: Reader) => Element;
  const instructions: Instruction[] = [];
  const inputs: Node[] = [];
  let budget = MAX_OPS;
  const add = (instruction: Instruction): number =>
    body.arguments.length + instructions.push(instruction) - 1;
  const shapeOf = ({ type }: Value): string => staticTensor(type).shape.join();
  const fits = (value: Value): boolean => ["", shape.join()].includes(shapeOf(value));

  function input(node: Node): number {
    inputs.push(node);
    return add((_, reader) => reader.read(node, []));
  }

  function inline(
    region: Region,
    args: readonly number[],
    slots = new Map<Value, number>(),
  ): number[] | undefined {
    region.arguments.forEach((value, i) => slots.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) {
      if (budget-- <= 0 || !op.results.every(fits)) return undefined;
      const operands = op.operands.map((value) => slots.get(value)!);
      const callee = functions.get(calleeOf(op) ?? "");
      const value = literalOf(op);
      const f = elementFunction(op);
      let results: number[] | undefined;
      if (callee) results = inline(callee.body, operands);
      else if (f) results = [add((all) => f(...operands.map((slot) => all[slot])))];
      else if (value)
        results = [input(graph.constant(value.splat ? splatted(value) : denseTensor(value)))];
      else if (op.name === "stablehlo.reshape" || op.name === "stablehlo.broadcast_in_dim")
        results = shapeOf(op.operands[0]) === "" ? operands : undefined;
      else if (op.name === "stablehlo.case" || op.name === "stablehlo.if") {
        const arms = op.regions.map((branch) => inline(branch, [], slots));
        if (!arms.every((arm) => arm !== undefined)) return undefined;
        results = op.results.map((_, i) =>
          add((all) =>
            branchOf(
              all[operands[0]][0],
              arms.map((arm) => all[arm[i]]),
            ),
          ),
        );
      }
      if (!results) return undefined;
      op.results.forEach((result, i) => slots.set(result, results[i]));
    }
    return yielded(region).map((value) => slots.get(value)!);
  }

  const captured = [...capturedBy(body)];
  if (![...captured, ...body.arguments].every(fits)) return undefined;
  const slots = new Map(captured.map((value) => [value, input(outer(value)!)]));
  const results = inline(body, [...body.arguments.keys()], slots);
  if (!results) return undefined;
  return {
    inputs,
    cost: Math.max(instructions.length, 1),
    apply(args, reader) {
      const all = [...args];
      for (const instruction of instructions) all.push(instruction(all, reader));
      return results.map((slot) => all[slot]);
    },
  };
}
