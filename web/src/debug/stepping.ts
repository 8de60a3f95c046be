import { type Motion, Stepper } from "@refinery/engines/debug";
import { descentsFrom, functionsByName, lower, type Region } from "@refinery/ir";
import { Cache } from "@refinery/runner";
import { InputError, type Tensor } from "@refinery/tensor";
import { labelOf } from "../store/document.ts";
import { lineSpan } from "../worker/names.ts";
import type { Session } from "../worker/session.ts";
import { type Brief, briefOf, type Level, levelsOf, nameOf } from "./places.ts";
import { interpreterOptions, jobOf } from "./runs.ts";

export interface LineBreak {
  readonly line: number;
  /** From 0. Every iteration when absent. */
  readonly iteration?: number | undefined;
}

/** A run that is held before an op, or has ended. */
export interface Halt {
  /** From the entry inwards. Empty once the run has ended. */
  readonly stack: readonly Level[];
  readonly level: number;
  /** Those in scope at `level`, newest first; the results once the run has ended. */
  readonly values: readonly Brief[];
  /** The lines of the breakpoints that it began with and has not come to so far. */
  readonly missed: readonly number[];
}

const MAX_VALUES = 100;

let stepper: Stepper | undefined;
let missed: number[] = [];

function current(): Stepper {
  if (!stepper) throw new InputError("The run has been stopped. Start it again.");
  return stepper;
}

function valuesAt(level: number) {
  return current().values(level).slice(-MAX_VALUES).reverse();
}

export function halt(session: Session, level = current().stack.length - 1): Halt {
  const { stack, results } = current();
  const values =
    results?.map((tensor, i) => briefOf(labelOf(session.analysis.results[i].name), tensor)) ??
    valuesAt(level).map((value) => briefOf(nameOf(value), current().peek(value, level)!));
  const levels = levelsOf(session, stack);
  // A breakpoint at an iteration of a loop holds the run one level further in.
  missed = missed.filter(
    (line) => !levels.slice(-2).some((at) => at.range?.startLineNumber === line),
  );
  return { stack: levels, level, values, missed };
}

export async function move(
  session: Session,
  motion: Motion,
  breaks: readonly LineBreak[],
  restart: boolean,
): Promise<Halt> {
  if (restart) {
    stepper = undefined;
    missed = breaks.map(({ line }) => line);
    const { module, inputs } = jobOf(session);
    stepper = new Stepper(module, inputs, await interpreterOptions(session));
  }
  const breakpoints = breaks.map(({ line, iteration }) => ({
    span: lineSpan(session, line),
    iteration,
  }));
  await current().move(motion, breakpoints, session);
  return halt(session);
}

const runnable = new Cache<Set<number>>();

/** Those of the lines on which no op starts that a run could stop at. */
export function idleLines(session: Session, lines: readonly number[]): number[] {
  const { module } = session.refined();
  const found = runnable.get([module], () => {
    const functions = functionsByName(lower(module));
    const regions = new Set<Region>([functions.get("main")!.body]);
    const starts = new Set<number>();
    for (const { ops } of regions) {
      for (const op of ops) {
        if (op.span) starts.add(session.lines.position(op.span.start).line);
        for (const { region } of descentsFrom(op, functions)) regions.add(region);
      }
    }
    return starts;
  });
  return lines.filter((line) => !found.has(line));
}

/** One of a halt's values. */
export function held(_: Session, level: number, index: number): Tensor | undefined {
  return current().results?.[index] ?? current().read(valuesAt(level)[index], level);
}
