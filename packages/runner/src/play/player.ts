import {
  type Engine,
  isResident,
  type Outcome,
  type Resident,
  type TaskOptions,
} from "@refinery/engines";
import { formatTensorType, InputError, type Tensor } from "@refinery/tensor";
import type { Course, Feedback, PlayState } from "@refinery/workspace";
import { sameItems } from "../cache.ts";
import { own } from "../inputs/choices.ts";
import type { Plan } from "../plan.ts";
import type { Program } from "../program.ts";
import { fitting } from "./wiring.ts";

export type Held = Tensor | Resident;
/** By argument name. */
type Fed = Readonly<Record<string, Held>>;

/** One step of a played run. Its tensors stay with the engine. */
export interface Frame extends Outcome<Held> {
  readonly step: number;
  readonly program: Program;
  /** What it took from the step before. */
  readonly fed: Fed;
  readonly uploadMs: number;
}

export async function readHeld(held: Held): Promise<Tensor> {
  return isResident(held) ? held.read() : held;
}

export async function stateOf({ fed }: Frame): Promise<PlayState> {
  const entries = Object.entries(fed).map(async ([name, held]) => [name, await readHeld(held)]);
  return Object.fromEntries(await Promise.all(entries));
}

const heldBy = ({ fed, results }: Frame): Held[] => [...Object.values(fed), ...results];

function only(fed: Fed, feedback: readonly Feedback[]): Fed {
  const wired = new Set(feedback.map(({ argument }) => argument));
  return Object.fromEntries(Object.entries(fed).filter(([name]) => wired.has(name)));
}

/**
 * Steps plans with results fed back. It holds the latest frame and the one that this came from,
 * so a step that fails, or whose answer is never used, loses nothing.
 */
export class Player {
  /** The latest is last. */
  frames: readonly Frame[] = [];

  /** Lets go of all other frames. */
  keep(...frames: Frame[]): void {
    const kept = new Set(frames.flatMap(heldBy));
    for (const held of new Set(this.frames.flatMap(heldBy))) {
      if (isResident(held) && !kept.has(held)) held.dispose();
    }
    this.frames = frames;
  }

  /** The step after `frame`. */
  next(frame: Frame, plan: Plan, feedback: readonly Feedback[], task?: TaskOptions) {
    const { analysis } = plan;
    const places = new Map(analysis.results.map(({ name }, i) => [name, i]));
    const fed = fitting(feedback, analysis).map(
      ({ result, argument }) => [argument, frame.results[places.get(result)!]] as const,
    );
    this.keep(frame);
    return this.run(plan, frame.program.engine, frame.step + 1, Object.fromEntries(fed), task);
  }

  /** The same step on another plan's inputs, with what `feedback` brought to it. */
  again(frame: Frame, plan: Plan, feedback: readonly Feedback[], task?: TaskOptions) {
    this.keep(frame);
    return this.run(plan, frame.program.engine, frame.step, only(frame.fed, feedback), task);
  }

  /**
   * Every step of the course, from its latest stored state on. The last leg's inputs are the
   * plan's. A frame is good until the next but one is asked for.
   */
  async *replay(
    plan: Plan,
    engine: Engine,
    course: Course,
    task?: TaskOptions,
  ): AsyncGenerator<Frame> {
    const stored = course.legs.findLastIndex(({ state }) => state);
    const legs = course.legs.slice(Math.max(stored, 0));
    const count = course.step - legs[0].from + 1;
    // The progress of one step among many says nothing.
    const each = count > 1 ? { signal: task?.signal } : task;
    let frame: Frame | undefined;
    this.keep();
    for (const [i, { from, inputs, feedback, state = {} }] of legs.entries()) {
      const during = i === legs.length - 1 ? plan : plan.with({ inputs });
      const last = (legs[i + 1]?.from ?? course.step + 1) - 1;
      for (let step = from; step <= last; step++) {
        task?.signal?.throwIfAborted();
        const fraction = (step - legs[0].from) / count;
        if (count > 1) task?.onProgress?.({ stage: `Replaying ${count} steps`, fraction });
        frame = await (frame
          ? this.next(frame, during, feedback, each)
          : this.run(during, engine, step, only(state, feedback), each));
        yield frame;
      }
    }
  }

  private async run(
    plan: Plan,
    engine: Engine,
    step: number,
    fed: Fed,
    task: TaskOptions | undefined,
  ): Promise<Frame> {
    plan.admit();
    const program = await plan.compile(engine, task);
    task?.onProgress?.({ stage: "Making inputs" });
    const ports = plan.analysis.arguments;
    const given = plan.inputs.all().map((first, i) => {
      const held = own(fed, ports[i].name) ?? first;
      if (held.dtype === first.dtype && sameItems(held.shape, first.shape)) return held;
      throw new InputError(
        `At step ${step}, ${ports[i].name} would be ${formatTensorType(held)}, but the model takes ${formatTensorType(first)}. Go back to step 1.`,
      );
    });
    const started = performance.now();
    const inputs = await program.place(given, task);
    const uploadMs = performance.now() - started;
    task?.onProgress?.({ stage: "Running" });
    const { executable } = program;
    // A first step is most often the only one, and all of it is read.
    const outcome = await (step > 1
      ? executable.runResident(inputs, task)
      : executable.run(inputs, task));
    const frame = { ...outcome, step, program, fed, uploadMs };
    this.frames = [...this.frames, frame];
    return frame;
  }
}
