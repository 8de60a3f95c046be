// The scalar regions of reduce, scatter and sort, as functions on elements.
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
import type { Element, Node, Reader } from "../graph/node.ts";
import { elementFunction } from "./elementwise.ts";
import type { Site } from "./site.ts";

/** Larger bodies, and calls that recur, go to the interpreter. */
const MAX_OPS = 200;

export interface Body {
  /** What it reads besides its arguments. */
  readonly inputs: readonly Node[];
  readonly cost: number;
  apply(args: readonly Element[], reader: Reader): Element[];
}

export function compileBody({ graph, functions, outer }: Site, body: Region): Body | undefined {
  type Instruction = (slots: readonly Element[], reader: Reader) => Element;
  const instructions: Instruction[] = [];
  const inputs: Node[] = [];
  let budget = MAX_OPS;
  const add = (instruction: Instruction): number =>
    body.arguments.length + instructions.push(instruction) - 1;
  const isScalar = ({ type }: Value): boolean => staticTensor(type).shape.length === 0;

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
      if (budget-- <= 0 || !op.results.every(isScalar)) return undefined;
      const operands = op.operands.map((value) => slots.get(value)!);
      const callee = functions.get(calleeOf(op) ?? "");
      const value = literalOf(op);
      const f = elementFunction(op);
      let results: number[] | undefined;
      if (callee) results = inline(callee.body, operands);
      else if (f) results = [add((all) => f(...operands.map((slot) => all[slot])))];
      else if (value) results = [input(graph.constant(denseTensor(value)))];
      else if (op.name === "stablehlo.reshape" || op.name === "stablehlo.broadcast_in_dim")
        results = operands;
      if (!results) return undefined;
      op.results.forEach((result, i) => slots.set(result, results[i]));
    }
    return yielded(region).map((value) => slots.get(value)!);
  }

  const captured = [...capturedBy(body)];
  if (![...captured, ...body.arguments].every(isScalar)) return undefined;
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
