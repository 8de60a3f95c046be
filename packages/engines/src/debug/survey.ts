import type { Module, Op } from "@refinery/ir";
import { contiguous, type Tensor } from "@refinery/tensor";
import type { TaskOptions } from "../engine.ts";
import { drive } from "../interpreter/drive.ts";
import { checkInputs } from "../host.ts";
import { type InterpreterOptions, load } from "../interpreter/engine.ts";
import type { Work } from "../interpreter/kernel.ts";
import { Machine } from "../interpreter/machine.ts";
import { canBeBad } from "./blame.ts";

/** What one op did over a whole run. A call or a loop includes the time of what it holds. */
export interface Tally {
  runs: number;
  ms: number;
  /** How many of its runs gave a NaN or an infinity, masked later or not. */
  nonFinite: number;
}

function hasNonFinite(tensor: Tensor): boolean {
  return canBeBad(tensor) && !(contiguous(tensor).data as Float64Array).every(Number.isFinite);
}

/** Runs a refined module on the interpreter, and times and checks each op of its core. */
export async function survey(
  module: Module,
  inputs: readonly Tensor[],
  options: InterpreterOptions & TaskOptions = {},
): Promise<Map<Op, Tally>> {
  const { program } = load(module, options);
  const main = program.func("main");
  checkInputs(main, inputs);
  const tallies = new Map<Op, Tally>();
  const started: number[] = [];
  // The clock stands still while we look at results, and while the run lets others go first.
  let idle = 0;
  const now = () => performance.now() - idle;

  const machine = new Machine(program, {
    before(stack) {
      started[stack.length] = now();
      return false;
    },
    after(stack, op, operands, results) {
      const ended = now();
      const tally = tallies.get(op) ?? { runs: 0, ms: 0, nonFinite: 0 };
      tallies.set(op, tally);
      tally.runs++;
      tally.ms += ended - started[stack.length];
      // A loop that fills a buffer must not scan all of it each time.
      const inPlace = op.name === "stablehlo.dynamic_update_slice";
      if ((inPlace ? operands.slice(1, 2) : results).some(hasNonFinite)) tally.nonFinite++;
      idle += now() - ended;
    },
  });

  function* timed(): Work<void> {
    for (const pause of machine.run(main, inputs)) {
      const paused = now();
      yield pause;
      if (!pause) idle += now() - paused;
    }
  }
  const { signal, onProgress } = options;
  await drive(timed(), { signal, onProgress, fraction: () => machine.progress() });
  return tallies;
}
