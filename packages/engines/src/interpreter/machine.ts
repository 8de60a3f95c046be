import {
  capturedBy,
  DiagnosticError,
  fail,
  type Func,
  LIMITS,
  type Op,
  type Region,
  type Value,
} from "@refinery/ir";
import { elementCount, InputError, type Tensor } from "@refinery/tensor";
import { demand, finish, type Iteration, type Scope, showShape, type Work } from "./kernel.ts";
import { detachViews, hold, isOwned, release } from "./ownership.ts";
import type { Block, Layout, Program, Step } from "./program.ts";
import { CHUNK } from "./rows.ts";

/** A region that is running. */
export interface Frame {
  readonly func: Func;
  readonly region: Region;
  /** The index of the op that runs, or is about to. */
  position: number;
  readonly iteration: Iteration | undefined;
  /** Undefined before the value is defined and once it is freed. */
  peek(value: Value): Tensor | undefined;
}

/** Tensors that it is shown may be overwritten later: it must copy those that it keeps. */
export interface Observer {
  /** Holds values until their region ends, except large ones and those updated in place. */
  readonly keepValues?: boolean;
  /** Terminators too. Returning true makes the machine yield before it goes on. */
  before?(stack: readonly Frame[], op: Op): boolean;
  after?(
    stack: readonly Frame[],
    op: Op,
    operands: readonly Tensor[],
    results: readonly Tensor[],
  ): void;
}

/** What an op costs beyond its elements, in elements. */
const OP_OVERHEAD = 100;

/** The largest value that outlives its last use for an observer's sake. */
const KEPT_BYTES = 8e6;

/** One run of a program. */
export class Machine {
  readonly program: Program;
  readonly observer: Observer | undefined;
  readonly stack: Frame[] = [];
  /** Work since the last yield. */
  effort = 0;
  calls = 0;

  constructor(program: Program, observer?: Observer) {
    this.program = program;
    this.observer = observer;
  }

  *run(func: Func, inputs: readonly Tensor[]): Work<Tensor[]> {
    const results = yield* new Activation(this, func).run(func.body, [...inputs]);
    return results.map(release);
  }

  /** From 0 to 1; undefined inside a loop whose length cannot be told. */
  progress(): number | undefined {
    let done = 0;
    let share = 1;
    for (const { region, position, iteration } of this.stack) {
      if (iteration) {
        if (iteration.count === undefined) return undefined;
        share /= Math.max(iteration.count, iteration.index + 1);
        done += share * iteration.index;
      }
      const sums = this.program.workBefore(region);
      share /= sums.at(-1)!;
      done += share * sums[position];
      share *= sums[position + 1] - sums[position];
    }
    return Math.min(done, 1);
  }
}

/** One call of a function. */
class Activation implements Scope {
  private readonly machine: Machine;
  private readonly owner: Func;
  private readonly layout: Layout;
  private readonly slots: (Tensor | undefined)[] = [];
  private readonly peek = (value: Value) => this.slots[this.layout.slotOf(value)];

  constructor(machine: Machine, func: Func) {
    this.machine = machine;
    this.owner = func;
    this.layout = machine.program.layoutOf(func.body);
  }

  read(value: Value): Tensor {
    return this.peek(value)!;
  }

  func(name: string | undefined): Func {
    return this.machine.program.func(name);
  }

  nextSeed(): number {
    return this.machine.program.seeds++;
  }

  *call(func: Func, args: Tensor[]): Work<Tensor[]> {
    demand(
      ++this.machine.calls <= LIMITS.callDepth,
      () => `calls nest more than ${LIMITS.callDepth} deep at @${func.name}. Use a loop instead.`,
    );
    const results = yield* new Activation(this.machine, func).run(func.body, args);
    this.machine.calls--;
    return results;
  }

  evaluate(region: Region, args: Tensor[]): Tensor[] {
    const unseen = new Activation(new Machine(this.machine.program), this.owner);
    for (const value of capturedBy(region)) {
      unseen.bind(this.layout.slotOf(value), this.read(value));
    }
    return finish(unseen.run(region, args));
  }

  *run(region: Region, args: Tensor[], iteration?: Iteration): Work<Tensor[]> {
    const { machine } = this;
    const { stack, observer } = machine;
    const block = this.layout.blockOf(region);
    const frame: Frame = { func: this.owner, region, position: 0, iteration, peek: this.peek };
    stack.push(frame);
    block.arguments.forEach((slot, i) => this.bind(slot, args[i]));
    args.length = 0;
    this.expire(block.unused);

    for (const step of block.steps) {
      if (observer?.before?.(stack, step.op)) yield;
      const operands = this.values(step.operands);
      this.expire(step.consumed);
      let results: Tensor[];
      try {
        const started = step.compute(operands, this);
        const computed = "next" in started ? yield* started : started;
        results = Array.isArray(computed) ? computed : [computed];
        detachViews(operands, results);
        if (step.dynamic) checkShapes(step, results);
      } catch (error) {
        throw placed(error, step.op);
      }
      observer?.after?.(stack, step.op, operands, results);
      for (let i = 0; i < step.results.length; i++) this.bind(step.results[i], results[i]);
      this.expire(step.expired);
      machine.effort += OP_OVERHEAD + elementCount(results[0]?.shape ?? []);
      frame.position++;
      if (machine.effort > CHUNK) {
        machine.effort = 0;
        yield;
      }
    }

    if (observer?.before?.(stack, region.ops[frame.position])) yield;
    const results = this.values(block.yielded);
    for (const slot of observer?.keepValues ? slotsOf(block) : block.returned) this.free(slot);
    stack.pop();
    return results;
  }

  private values(slots: readonly number[]): Tensor[] {
    return slots.map((slot) => this.slots[slot]!);
  }

  private bind(slot: number, tensor: Tensor): void {
    hold(tensor, 1);
    this.slots[slot] = tensor;
  }

  private free(slot: number): void {
    hold(this.slots[slot], -1);
    this.slots[slot] = undefined;
  }

  private expire(slots: readonly number[]): void {
    const keeping = this.machine.observer?.keepValues;
    for (const slot of slots) if (!keeping || !worthKeeping(this.slots[slot]!)) this.free(slot);
  }
}

function worthKeeping(tensor: Tensor): boolean {
  return !isOwned(tensor) && tensor.data.byteLength <= KEPT_BYTES;
}

function slotsOf(block: Block): number[] {
  return [...block.arguments, ...block.steps.flatMap((step) => step.results)];
}

/** Later ops rely on the sizes that a type states. */
function checkShapes({ op }: Step, results: readonly Tensor[]): void {
  op.results.forEach(({ type }, i) => {
    if (type.kind !== "tensor") return;
    const { shape } = results[i];
    demand(
      type.shape.length === shape.length &&
        type.shape.every((size, axis) => size === null || size === shape[axis]),
      () =>
        `with these inputs its result has shape ${showShape(shape)}, ` +
        `but its type says [${type.shape.map((size) => size ?? "?").join(", ")}].`,
    );
  });
}

function placed(error: unknown, op: Op): unknown {
  if (error instanceof DiagnosticError) return error;
  if (error instanceof InputError) fail("run-time", `${op.name}: ${error.message}`, op.span);
  if (error instanceof RangeError && /array|allocation|memory/i.test(error.message)) {
    const advice = "Choose smaller sizes, or run it on the xla engine through the bridge.";
    fail("out-of-memory", `There is not enough memory for ${op.name}. ${advice}`, op.span);
  }
  return error;
}
