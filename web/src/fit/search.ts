// The worker's side of a fit. The page asks for each turn, so it is never behind.
import type { Choices } from "@refinery/runner";
import {
  Fit,
  type FitOutcome,
  type FitStep,
  type Sensitivity,
  sensitivity,
  withFitted,
} from "@refinery/runner/fit";
import { InputError, type Tensor } from "@refinery/tensor";
import type { FitSetup } from "@refinery/workspace";
import type { Problem } from "../store/problem.ts";
import { compact } from "../worker/compact.ts";
import { checkPorts } from "../worker/memory.ts";
import type { Session } from "../worker/session.ts";

/** Where a fit has got to. */
export interface Turn extends FitStep {
  readonly labels: readonly string[];
  /** The free inputs at these values. */
  readonly choices: Choices;
  /** Every result there, for a likelihood, whose own value makes no picture. */
  readonly results: ReadonlyMap<string, Tensor> | undefined;
  readonly generated: readonly string[];
  /** In the last turn. */
  readonly outcome?: (FitOutcome & { readonly notes: readonly Problem[] }) | undefined;
}

const TURN_MS = 40;

let turns: ReadableStreamDefaultReader<Turn> | undefined;

async function prepare(session: Session, setup: FitSetup): Promise<Fit> {
  session.check();
  checkPorts(session);
  return Fit.prepare(session, setup, await session.engine(), session);
}

async function resultsAt(session: Session, parameters: ReturnType<Fit["argumentsAt"]>) {
  const { arguments: ports, results: outputs } = session.analysis;
  const inputs = session.inputs
    .all()
    .map((given, i) => parameters.find(({ name }) => name === ports[i].name)?.value ?? given);
  const { executable } = await session.compile(await session.engine(), session);
  const { results } = await executable.run(inputs, session);
  return new Map(results.map((tensor, i) => [outputs[i].name, compact(tensor)]));
}

async function search(session: Session, setup: FitSetup, out: WritableStreamDefaultWriter<Turn>) {
  const fit = await prepare(session, setup);
  const generated = session.inputs.generated.filter((name) =>
    setup.free.every((free) => free.name !== name),
  );
  const turnOf = async ({ iteration, values, cost, curve }: FitStep): Promise<Turn> => {
    const parameters = fit.argumentsAt(values);
    return {
      iteration,
      values,
      cost,
      curve: compact(curve),
      labels: fit.labels,
      choices: withFitted(session, { parameters }),
      results: setup.observed ? undefined : await resultsAt(session, parameters),
      generated,
    };
  };
  let last = -Infinity;
  try {
    const found = await fit.run({
      withBand: true,
      async onStep(step) {
        if (performance.now() - last < TURN_MS) return;
        await out.write(await turnOf(step));
        last = performance.now();
      },
    });
    const turn = await turnOf(found);
    const outcome = { ...found, curve: turn.curve, notes: session.locate(found.notes) };
    await out.write({ ...turn, outcome });
  } finally {
    fit.dispose();
  }
}

/** Starts a fit in place of any other, and gives its first turn. */
export function begin(session: Session, setup: FitSetup): Promise<Turn> {
  const { readable, writable } = new TransformStream<Turn, Turn>();
  const out = writable.getWriter();
  // One that was stopped between turns is still waiting to write.
  turns?.cancel().catch(() => {});
  turns = readable.getReader();
  search(session, setup, out).catch((fault: unknown) => out.abort(fault));
  return proceed();
}

export async function proceed(): Promise<Turn> {
  const turn = (await turns?.read())?.value;
  if (!turn) throw new InputError("The fit was interrupted. Start it again.");
  return turn;
}

export async function profile(
  session: Session,
  setup: FitSetup,
  outcome: FitOutcome,
  index: number,
): ReturnType<Fit["profile"]> {
  const fit = await prepare(session, setup);
  return fit.profile(outcome, index).finally(() => fit.dispose());
}

export async function slopes(
  session: Session,
  result: string,
): Promise<Sensitivity & { generated: string[] }> {
  session.check();
  checkPorts(session);
  const index = session.analysis.results.findIndex(({ name }) => name === result);
  if (index < 0) throw new InputError(`The model has no result ${result}. Choose another.`);
  const { value, inputs } = await sensitivity(session, index, await session.engine(), session);
  return {
    value: compact(value),
    inputs: inputs.map((input) => ({ ...input, slope: compact(input.slope) })),
    generated: session.inputs.generated,
  };
}
