import { checkName, type Module } from "@refinery/ir";
import { drive } from "../interpreter/drive.ts";
import { type InterpreterOptions, load } from "../interpreter/engine.ts";
import { Machine } from "../interpreter/machine.ts";

/**
 * Runs a refined module that takes no arguments. Gives, by where each starts in the text, the
 * checks that ran and whether they always held. Only `check.eq` lets a run go on when it does not.
 */
export async function watchChecks(
  module: Module,
  options: InterpreterOptions = {},
): Promise<Map<number | undefined, boolean>> {
  const { program } = load(module, options);
  const held = new Map<number | undefined, boolean>();
  const machine = new Machine(program, {
    after(_stack, op, _operands, [answer]) {
      if (!checkName(op) || held.get(op.span?.start) === false) return;
      held.set(op.span?.start, !answer || Boolean(answer.data[answer.offset]));
    },
  });
  await drive(machine.run(program.func("main"), []), { fraction: () => undefined });
  return held;
}
