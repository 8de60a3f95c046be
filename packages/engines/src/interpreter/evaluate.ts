import {
  captures,
  type Func,
  functionOf,
  type Module,
  type Op,
  type Value,
  walk,
} from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { finish } from "./kernel.ts";
import { Machine } from "./machine.ts";
import { Program } from "./program.ts";

const prepared = new WeakMap<Module, { program: Program; wrappers: WeakMap<Op, Func> }>();

/** A function of the op alone, with the constants that its regions use from outside. */
function wrap(module: Module, op: Op): Func {
  const captured = new Set(captures(op));
  const constants: Op[] = [];
  for (const { body } of captured.size > 0 ? module.functions : []) {
    walk(body, (other) => {
      if (other.name === "stablehlo.constant" && captured.delete(other.results[0]))
        constants.push(other);
    });
  }
  const operands = op.operands.map(({ type }): Value => ({ type }));
  return functionOf([...operands, ...captured], [...constants, { ...op, operands }]);
}

/**
 * Runs one op of a lowered module, at once. If its regions use values from outside other than
 * constants, they follow the operands, in order of first use. Results may be views of operands.
 */
export function evaluateOp(module: Module, op: Op, operands: readonly Tensor[]): Tensor[] {
  const entry = prepared.get(module) ?? { program: new Program(module), wrappers: new WeakMap() };
  prepared.set(module, entry);
  const func: Func = entry.wrappers.get(op) ?? wrap(module, op);
  entry.wrappers.set(op, func);
  if (operands.length !== func.body.arguments.length) {
    throw new Error(
      `${op.name} needs ${func.body.arguments.length} values, not ${operands.length}`,
    );
  }
  return finish(new Machine(entry.program).run(func, operands));
}
