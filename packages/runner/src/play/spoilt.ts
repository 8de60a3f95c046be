import type { Engine, TaskOptions } from "@refinery/engines";
import { statistics, type Tensor } from "@refinery/tensor";
import type { Course } from "@refinery/workspace";
import { own } from "../inputs/choices.ts";
import type { Plan } from "../plan.ts";
import { lastLeg, withState } from "./course.ts";
import { Player, readHeld, stateOf } from "./player.ts";

export function isSpoilt(tensor: Tensor, nanOnly = false): boolean {
  const { nans, infinities } = statistics(tensor);
  return nans > 0 || (!nanOnly && infinities > 0);
}

/**
 * The course up to the last earlier step that got the argument unspoilt, with that step's state:
 * the step that spoilt it. Undefined when it was spoilt from the course's start.
 */
export async function spoilingStep(
  plan: Plan,
  engine: Engine,
  course: Course,
  argument: string,
  nanOnly: boolean,
  task?: TaskOptions,
): Promise<Course | undefined> {
  const player = new Player();
  const index = plan.analysis.arguments.findIndex(({ name }) => name === argument);
  // Only the first leg needs a state, and a later one would skip the steps before it.
  const legs = course.legs.map((leg, i) => (i > 0 ? { ...leg, state: undefined } : leg));
  let found: Course | undefined;
  try {
    for await (const frame of player.replay(plan, engine, { ...course, legs }, task)) {
      const { step } = frame;
      if (step === course.step) break;
      const until = { step, legs: legs.filter(({ from }) => from <= step) };
      const { inputs } = lastLeg(until);
      const held = own(frame.fed, argument) ?? plan.with({ inputs }).inputs.at(index).tensor;
      if (isSpoilt(await readHeld(held), nanOnly)) continue;
      found = withState(until, await stateOf(frame));
    }
  } finally {
    player.keep();
  }
  return found;
}
