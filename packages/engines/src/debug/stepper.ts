import { type Func, type Module, type Op, type Span, type Value } from "@refinery/ir";
import { copy, type Tensor } from "@refinery/tensor";
import type { TaskOptions } from "../engine.ts";
import { drive } from "../interpreter/drive.ts";
import { checkInputs } from "../host.ts";
import { type InterpreterOptions, load } from "../interpreter/engine.ts";
import type { Work } from "../interpreter/kernel.ts";
import { type Frame, Machine } from "../interpreter/machine.ts";

export interface Breakpoint {
  /** Stops before the ops that start within it. */
  readonly span: Span;
  /** Only in this iteration, from 0, of the innermost loop. On a loop, of that loop. */
  readonly iteration?: number | undefined;
}

/**
 * `op` is `over` for one op of the core, of which a line may have several. `toStep` goes to a
 * `Stepper.step` of another run on the same inputs.
 */
export type Motion = "continue" | "into" | "over" | "out" | "op" | { readonly toStep: number };

/** One level of the call stack. */
export interface Place {
  readonly func: Func;
  /** The op that is about to run, or that holds the next level. */
  readonly op: Op;
  /** Set when this level is a loop's condition or body. */
  readonly iteration: Frame["iteration"];
}

function opOf({ region, position }: Frame): Op {
  return region.ops[position];
}

/** One line of source may have been lowered to several ops, and only the first is a stop. */
function startsLine(frame: Frame): boolean {
  const { span } = opOf(frame);
  return !span || frame.region.ops[frame.position - 1]?.span?.start !== span.start;
}

function startsIn({ span }: Op, within: Span): boolean {
  return span !== undefined && span.start >= within.start && span.start < within.end;
}

function isHit(stack: readonly Frame[], { span, iteration }: Breakpoint): boolean {
  const frame = stack.at(-1)!;
  const op = opOf(frame);
  if (iteration === undefined) return startsIn(op, span);
  const holder = stack.length > 1 ? opOf(stack.at(-2)!) : undefined;
  if (holder && frame.iteration && startsIn(holder, span)) {
    const inBody = frame.region === holder.regions.at(-1);
    return inBody && frame.position === 0 && frame.iteration.index === iteration;
  }
  if (!startsIn(op, span) || op.name === "stablehlo.while") return false;
  return stack.findLast((outer) => outer.iteration)?.iteration?.index === iteration;
}

/** Runs a refined module on the interpreter a little at a time. */
export class Stepper {
  /** How many ops have been reached, the one that is about to run included. */
  step = 0;
  /** Set once the run is over. */
  results: readonly Tensor[] | undefined;
  private readonly machine: Machine;
  private readonly work: Work<Tensor[]>;
  private stopsAt: (stack: readonly Frame[], op: Op) => boolean = () => false;
  private stopped = false;

  constructor(module: Module, inputs: readonly Tensor[], options: InterpreterOptions = {}) {
    const { program } = load(module, options);
    const main = program.func("main");
    checkInputs(main, inputs);
    this.machine = new Machine(program, {
      keepValues: true,
      before: (stack, op) => {
        this.step++;
        this.stopped = this.stopsAt(stack, op);
        return this.stopped;
      },
    });
    this.work = this.machine.run(main, inputs);
  }

  /** Runs until the motion is complete, a breakpoint is met or the run ends. */
  async move(motion: Motion, breakpoints: readonly Breakpoint[] = [], task?: TaskOptions) {
    if (this.results) return;
    const depth = this.machine.stack.length;
    const deepest = { continue: 0, into: Infinity, over: Math.max(depth, 1), out: depth - 1 };
    this.stopsAt = (stack, op) => {
      if (typeof motion === "object") return this.step >= motion.toStep;
      if (motion === "op") return stack.length <= depth;
      if (!startsLine(stack.at(-1)!)) return false;
      if (breakpoints.some((breakpoint) => isHit(stack, breakpoint))) return true;
      return stack.length <= deepest[motion] && op.name !== "stablehlo.constant";
    };
    this.stopped = false;
    this.results = await drive(this.work, {
      signal: task?.signal,
      onProgress: task?.onProgress,
      fraction: () => this.machine.progress(),
      paused: () => this.stopped,
    });
  }

  /** From `@main` inwards. Empty before the first move and after the last. */
  get stack(): Place[] {
    return this.machine.stack.map((frame) => ({
      func: frame.func,
      op: opOf(frame),
      iteration: frame.iteration,
    }));
  }

  /** What is in scope at a level of the stack and still held, in order of definition. */
  values(level = this.machine.stack.length - 1): Value[] {
    const frames = this.machine.stack.slice(0, level + 1);
    const called = frames.findLastIndex(({ func, region }) => region === func.body);
    return frames.slice(called).flatMap((frame) => {
      const { region, position } = frame;
      const defined = region.ops.slice(0, position).flatMap((op) => op.results);
      return [...region.arguments, ...defined].filter((value) => frame.peek(value));
    });
  }

  /** Valid until the next move, which may overwrite it. */
  peek(value: Value, level = this.machine.stack.length - 1): Tensor | undefined {
    return this.machine.stack[level]?.peek(value);
  }

  /** A copy that later moves leave alone. */
  read(value: Value, level?: number): Tensor | undefined {
    const tensor = this.peek(value, level);
    return tensor && copy(tensor);
  }
}
