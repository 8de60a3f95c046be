// The course of a played run is plain data, from which a `Player` can compute any step again.
import type { Port } from "@refinery/ir";
import { InputError, type Tensor } from "@refinery/tensor";
import {
  bindFormula,
  type Course,
  type Document,
  type Feedback,
  type InputChoice,
  type Leg,
  type PlayState,
} from "@refinery/workspace";
import { arrayOf, choiceOf, type Choices, own } from "../inputs/choices.ts";
import type { Plan } from "../plan.ts";
import { feedbackOf } from "./wiring.ts";

/** A plain run. */
export function firstStep(inputs: Choices): Course {
  return { step: 1, legs: [{ from: 1, inputs, feedback: [] }] };
}

/** The leg that the course's step lies on. */
export function lastLeg({ legs }: Course): Leg {
  return legs[legs.length - 1];
}

/** Equal for two choices that give the same values. */
function essenceOf(choice: InputChoice): unknown {
  if (choice.kind === "array") return choice.tensor;
  if (choice.kind === "value") return `=${choice.text}`;
  return JSON.stringify([choice.seed, "formula" in choice ? choice.formula : choice.generator]);
}

function reads(choice: InputChoice, { dtype, shape }: Port, names: readonly string[]): boolean {
  if (choice.kind !== "formula" || names.length === 0) return false;
  let found = false;
  try {
    bindFormula(choice.formula, { dtype, shape: shape.map(() => 1) }, choice.seed, (name) => {
      found ||= names.includes(name);
      return 1;
    });
  } catch (fault) {
    // Making the input reports it.
    if (!(fault instanceof InputError)) throw fault;
  }
  return found;
}

/** The arguments whose values differ, by their own choice or by a scalar that their formula reads. */
function changedArguments(ports: readonly Port[], before: Choices, after: Choices): string[] {
  if (before === after) return [];
  const chosen = ports
    .filter(
      (port, i) => essenceOf(choiceOf(before, port, i)) !== essenceOf(choiceOf(after, port, i)),
    )
    .map(({ name }) => name);
  return ports
    .filter(
      (port, i) => chosen.includes(port.name) || reads(choiceOf(after, port, i), port, chosen),
    )
    .map(({ name }) => name);
}

/**
 * The course with its step taken again, or with one more, under new inputs and wiring. Undefined
 * when an argument that is fed back has a new first value, which only a new start can honour.
 */
export function steer(
  course: Course,
  way: "again" | "next",
  ports: readonly Port[],
  inputs: Choices,
  feedback: readonly Feedback[],
): Course | undefined {
  const last = lastLeg(course);
  const changed = changedArguments(ports, last.inputs, inputs);
  if (feedback.some(({ argument }) => changed.includes(argument))) return undefined;
  if (way === "next") {
    const step = course.step + 1;
    const isSame =
      changed.length === 0 && JSON.stringify(feedback) === JSON.stringify(last.feedback);
    return {
      step,
      legs: isSame ? course.legs : [...course.legs, { from: step, inputs, feedback }],
    };
  }
  if (changed.length === 0) return course;
  // New wiring says how to go on from this step, not how it came about.
  const { step } = course;
  const kept = last.feedback.filter(({ argument }) => !changed.includes(argument));
  const earlier = course.legs.filter(({ from }) => from < step);
  const state = last.from === step ? last.state : undefined;
  return { step, legs: [...earlier, { from: step, inputs, feedback: kept, state }] };
}

/** The same course, with the state of its step, so that nobody need replay it. */
export function withState(course: Course, state: PlayState): Course {
  const { step, legs } = course;
  const earlier = legs.filter(({ from }) => from < step);
  return { step, legs: [...earlier, { ...lastLeg(course), from: step, state }] };
}

/** More would bloat a manifest. A slider that is dragged during play adds one a frame. */
const MAX_STORED_LEGS = 2000;

/**
 * A course with its state, as others get it beside `inputs`. It loses its past if that holds an
 * array which the user has since taken out of the document.
 */
export function sharedCourse(course: Course, inputs: Choices): Course {
  const earlier = course.legs.slice(0, -1);
  const isGone = ([name, choice]: [string, InputChoice]) => {
    const now = own(inputs, name);
    return arrayOf(choice) && (!now || essenceOf(now) !== essenceOf(choice));
  };
  const isFit =
    earlier.length < MAX_STORED_LEGS &&
    !earlier.some((leg) => Object.entries(leg.inputs).some(isGone));
  return { ...course, legs: [...(isFit ? earlier : []), { ...lastLeg(course), inputs }] };
}

/** The same course, to be replayed from its start. Undefined when it no longer has one. */
export function withoutState({ step, legs }: Course): Course | undefined {
  if (legs[0].from > 1) return undefined;
  return { step, legs: legs.map((leg) => ({ ...leg, state: undefined })) };
}

/** The arguments of the step that has this state. */
export function inputsAt({ analysis, inputs }: Plan, state: PlayState = {}): Tensor[] {
  return inputs.all().map((first, i) => own(state, analysis.arguments[i].name) ?? first);
}

/**
 * The plan whose plain run is the step at which a document was shared. Undefined when it has no
 * state for that step, or the plan's sizes or first values call for a new start.
 */
export function resumed(plan: Plan, document: Document): Plan | undefined {
  const { played } = document;
  const { analysis, sizes, inputs, job } = plan;
  const isResized = Object.keys(sizes).some(
    (n) => sizes[n] !== (own(document.sizes, n) ?? sizes[n]),
  );
  const feedback = feedbackOf(document, analysis);
  const course = played && steer(played, "again", analysis.arguments, job.inputs, feedback);
  const leg = course && lastLeg(course);
  if (isResized || !leg?.state || leg.from !== played?.step) return undefined;
  const fed = leg.feedback.map(({ argument }) => argument);
  const { state } = leg;
  const arrays = analysis.arguments.flatMap((port, i): [string, InputChoice][] => {
    // A formula goes on reading the first value of a scalar that is fed back.
    const isFixed = reads(choiceOf(job.inputs, port, i), port, fed);
    const tensor = fed.includes(port.name) ? own(state, port.name) : isFixed && inputs.at(i).tensor;
    return tensor ? [[port.name, { kind: "array", name: port.name, tensor }]] : [];
  });
  const defaults = inputs.hasData ? {} : inputs.standIns();
  return plan.with({
    sizes,
    inputs: { ...defaults, ...job.inputs, ...Object.fromEntries(arrays) },
  });
}
