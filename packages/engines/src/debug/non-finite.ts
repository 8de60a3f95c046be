import type { Module, Op, Value } from "@refinery/ir";
import { contiguous, type Tensor } from "@refinery/tensor";
import type { TaskOptions } from "../engine.ts";
import { drive } from "../interpreter/drive.ts";
import { checkInputs } from "../host.ts";
import { type InterpreterOptions, load } from "../interpreter/engine.ts";
import { Machine } from "../interpreter/machine.ts";
import { type Tags, UNTAGGED } from "./blame.ts";
import { type Place, Stepper } from "./stepper.ts";
import { type Birth, Tracker } from "./tracker.ts";

/** Where the first bad element that reaches a result appears. */
export interface Origin extends Pick<Birth, "step" | "role" | "index"> {
  /** From `@main` to the op. Empty when the element is in an input. */
  readonly stack: readonly Place[];
  readonly value: Value;
  readonly tensor: Tensor;
  /** The element's row-major position in `tensor`. */
  readonly element: number;
  /** The op's, as it saw them. */
  readonly operands: readonly Tensor[];
  /** The indices of the results of `@main` that hold a bad element, from here or elsewhere. */
  readonly spoilt: readonly number[];
}

export interface NonFiniteReport {
  /** Undefined when the results hold no bad element. */
  readonly origin: Origin | undefined;
  /** Ops that made bad elements before that, all of which were masked, and how often each did. */
  readonly masked: ReadonlyMap<Op, number>;
}

export interface NonFiniteOptions extends InterpreterOptions, TaskOptions {
  /** Lets infinities pass, to find where one turns into a NaN. */
  readonly nanOnly?: boolean | undefined;
}

function leastTag(tags: Tags): number {
  if (!tags) return UNTAGGED;
  return (contiguous(tags).data as Float64Array).reduce((a, b) => Math.min(a, b), UNTAGGED);
}

/** Runs again as far as the birth, since the first run kept no tensors. */
async function revisit(
  module: Module,
  inputs: readonly Tensor[],
  { step, role, index }: Birth,
  options: NonFiniteOptions,
): Promise<Pick<Origin, "stack" | "value" | "tensor" | "operands">> {
  const stepper = new Stepper(module, inputs, options);
  await stepper.move({ toStep: step }, [], options);
  const { stack } = stepper;
  const { op, func } = stack.at(-1)!;
  if (role === "input") {
    return { stack: [], value: func.body.arguments[index], tensor: inputs[index], operands: [] };
  }
  const operands = op.operands.map((value) => stepper.read(value)!);
  if (role === "operand") {
    return { stack, value: op.operands[index], tensor: operands[index], operands };
  }
  const value = op.results[index];
  await stepper.move("op", [], options);
  return { stack, value, tensor: stepper.read(value)!, operands };
}

/**
 * Finds the first NaN or infinity that reaches a result of a refined module. Elements are followed
 * one by one, so those that a `select`, a `slice` or later arithmetic removes are passed over.
 */
export async function findNonFinite(
  module: Module,
  given: readonly Tensor[],
  options: NonFiniteOptions = {},
): Promise<NonFiniteReport> {
  const { program } = load(module, options);
  const main = program.func("main");
  checkInputs(main, given);
  // Tags go by identity, and one tensor may be given twice.
  const inputs = given.map((input) => ({ ...input }));
  const tracker = new Tracker(inputs, options.nanOnly ? Number.isNaN : (x) => !Number.isFinite(x));
  const machine = new Machine(program, tracker);
  const { signal, onProgress } = options;
  await drive(machine.run(main, inputs), {
    signal,
    onProgress,
    fraction: () => machine.progress(),
  });

  const least = tracker.returned.map(leastTag);
  const tag = least.reduce((a, b) => Math.min(a, b), UNTAGGED);
  const earlier = tracker.births.filter(({ firstTag }) => firstTag <= tag);
  const birth = tag === UNTAGGED ? undefined : earlier.pop();
  const masked = new Map<Op, number>();
  for (const { op } of earlier) if (op) masked.set(op, (masked.get(op) ?? 0) + 1);
  if (!birth) return { origin: undefined, masked };

  const { step, role, index, firstTag } = birth;
  const spoilt = least.flatMap((each, result) => (each === UNTAGGED ? [] : [result]));
  const seen = await revisit(module, inputs, birth, options);
  return { origin: { ...seen, step, role, index, element: tag - firstTag, spoilt }, masked };
}
