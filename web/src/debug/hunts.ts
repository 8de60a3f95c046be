// Searches over a whole run: for the first NaN, for where two runs part, and for the slow ops.
import { compareRuns, findNonFinite, type Pair, survey } from "@refinery/engines/debug";
import { isLoop, type Precision } from "@refinery/ir";
import { isSpoilt, lastLeg, own, sameItems, spoilingStep } from "@refinery/runner";
import { describeElement, formatTensorType, type Tensor, unravel } from "@refinery/tensor";
import type { Course } from "@refinery/workspace";
import { labelOf } from "../store/document.ts";
import type { EngineChoice } from "../store/engines.ts";
import { compact } from "../worker/compact.ts";
import type { Session } from "../worker/session.ts";
import { type Brief, briefOf, type Level, levelsOf, nameOf, type Spot, spotOf } from "./places.ts";
import { interpreterOptions, jobOf, probingEngine } from "./runs.ts";
import { lineOf } from "./watch.ts";

export interface Culprit {
  /** From the entry to the op. Empty when an input holds the element. */
  readonly stack: readonly Level[];
  /** For `Motion.toStep`. */
  readonly step: number;
  readonly name: string;
  readonly tensor: Tensor;
  /** Such as `nan at [1]`. */
  readonly element: string;
  readonly at: readonly number[];
  /** At that element where they have its shape. */
  readonly operands: readonly Brief[];
  readonly spoilt: readonly string[];
}

export interface Hunt {
  readonly culprit: Culprit | undefined;
  readonly masked: readonly Spot[];
  /** Up to the step of play mode in which it was found. Undefined for a plain run. */
  readonly course: Course | undefined;
}

const MAX_LISTED = 20;

/** In a played run, it follows a bad input back to the step that made it. */
export async function findNaN(
  page: Session,
  nanOnly: boolean,
  course: Course | undefined,
): Promise<Hunt> {
  if (!course) return { ...(await hunt(page, nanOnly)), course };
  const { inputs, state = {} } = lastLeg(course);
  const session = page.with({ inputs, state });
  const found = await hunt(session, nanOnly);
  const argument = found.culprit?.stack.length === 0 ? found.culprit.name : undefined;
  const earlier =
    argument !== undefined &&
    own(state, argument) &&
    (await spoilingStep(session, await session.engine(), course, argument, nanOnly, session));
  return earlier ? findNaN(page, nanOnly, earlier) : { ...found, course };
}

async function hunt(session: Session, nanOnly: boolean): Promise<Omit<Hunt, "course">> {
  const { analysis, signal, onProgress } = session;
  const { module, inputs } = jobOf(session);
  const options = { ...(await interpreterOptions(session)), signal, onProgress, nanOnly };
  const { origin, masked: ops } = await findNonFinite(module, inputs, options);
  const masked = [...ops.keys()].slice(0, MAX_LISTED).map((op) => spotOf(session, op));
  if (!origin) return { culprit: undefined, masked };
  const { stack, step, role, index, value, tensor, element } = origin;
  const operands = origin.operands.slice(0, MAX_LISTED).map((operand, i): Brief => {
    const name = nameOf(stack.at(-1)!.op.operands[i]);
    if (!sameItems(operand.shape, tensor.shape)) return briefOf(name, operand);
    return { name, type: formatTensorType(operand), text: describeElement(operand, element) };
  });
  const culprit = {
    stack: levelsOf(session, stack),
    step,
    name: role === "input" ? analysis.arguments[index].name : nameOf(value),
    tensor: compact(tensor),
    element: describeElement(tensor, element),
    at: unravel(tensor.shape, element),
    operands,
    spoilt: origin.spoilt.map((result) => labelOf(analysis.results[result].name)),
  };
  return { culprit, masked };
}

export interface Side {
  readonly engine: EngineChoice;
  readonly precision?: Precision | undefined;
}

export interface Gap extends Pick<Pair, "absolute" | "relative" | "tolerance" | "parted"> {
  readonly name: string;
  /** Whether both sides hold a NaN or an infinity, which says nothing of their agreement there. */
  readonly spoilt: boolean;
  /** The worst element, as each side has it. */
  readonly worst: readonly [string, string] | undefined;
}

export interface Compared {
  readonly results: readonly Gap[];
  readonly parting:
    | (Spot & {
        readonly loops: readonly { line: number | undefined; iteration: number }[];
        readonly values: readonly Gap[];
      })
    | undefined;
}

function gapOf(pair: Pair, name = nameOf(pair.value)): Gap {
  const { absolute, relative, tolerance, parted, element, actual, reference } = pair;
  const spoilt = isSpoilt(actual) && isSpoilt(reference);
  const worst =
    element < 0
      ? undefined
      : ([describeElement(actual, element), describeElement(reference, element)] as const);
  return { name, absolute, relative, tolerance, parted, worst, spoilt };
}

export async function compare(
  session: Session,
  sides: readonly [actual: Side, reference: Side],
  tolerance: number | undefined,
): Promise<Compared> {
  const { analysis, signal, onProgress } = session;
  const { module, inputs } = jobOf(session);
  const runner = async ({ engine, precision }: Side) => ({
    engine: await probingEngine(session, engine),
    precision,
  });
  const [actual, reference] = [await runner(sides[0]), await runner(sides[1])];
  const options = { signal, onProgress, tolerance };
  const { results, parting } = await compareRuns(actual, reference, module, inputs, options);
  return {
    results: results.map((pair, i) => gapOf(pair, labelOf(analysis.results[i].name))),
    parting: parting && {
      ...spotOf(session, parting.op),
      loops: parting.path
        .filter(isLoop)
        .map((loop, i) => ({ line: lineOf(session, loop), iteration: parting.iterations[i] })),
      values: [parting.result, ...parting.operands.slice(0, MAX_LISTED)].map((pair) => gapOf(pair)),
    },
  };
}

/** By the offset of each op in the text: its milliseconds, or how often it gave a NaN or infinity. */
export async function measure(
  session: Session,
  what: "ms" | "nonFinite",
): Promise<Map<number, number>> {
  const { signal, onProgress } = session;
  const { module, inputs } = jobOf(session);
  const options = { ...(await interpreterOptions(session)), signal, onProgress };
  const sums = new Map<number, number>();
  for (const [{ span }, tally] of await survey(module, inputs, options)) {
    if (span) sums.set(span.start, (sums.get(span.start) ?? 0) + tally[what]);
  }
  return sums;
}
