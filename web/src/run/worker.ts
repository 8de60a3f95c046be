import { isResident, type Resident } from "@refinery/engines";
import type { Sizes } from "@refinery/ir";
import { type Program, type Run, sameItems } from "@refinery/runner";
import type { BridgeExecutable, Insight } from "@refinery/runtime-bridge/client";
import { InputError, type Tensor } from "@refinery/tensor";
import { gridOf } from "../plots/view.ts";
import { mentions } from "../shapes/extents.ts";
import { type Feedback, inputKey } from "../store/document.ts";
import type { Problem } from "../store/problem.ts";
import { compact } from "../worker/compact.ts";
import { engineLabel, isBridge } from "../worker/engines.ts";
import type { Job, Session } from "../worker/session.ts";
import { checkMemory, checkPorts, portBytes, USE_COMMAND } from "./memory.ts";

export interface Output {
  /** By result name. While playing, a large result that nobody is looking at is left out. */
  readonly results: ReadonlyMap<string, Tensor>;
  readonly resultCount: number;
  /** 1 for a plain run, and one more each time results are fed back. */
  readonly step: number;
  readonly sizes: Sizes;
  readonly engine: string;
  /** The names of the inputs that were made up. */
  readonly generated: readonly string[];
  readonly compileMs: number;
  readonly runMs: number;
  readonly transferMs: number;
  readonly peakBytes: number | undefined;
  readonly insight: Insight | undefined;
  readonly notes: readonly Problem[];
}

async function prepare(session: Session): Promise<Program> {
  session.onProgress({ stage: "Refining" });
  session.check();
  checkPorts(session);
  session.admit();
  return session.compile(await session.engine(), session);
}

/** The last step's results, which stay with the engine. */
let state: { keys: unknown[]; step: number; results: readonly (Tensor | Resident)[] } | undefined;

function forget(): void {
  for (const result of state?.results ?? []) if (isResident(result)) result.dispose();
  state = undefined;
}

/** The last step's scalars and the named results; every result when none is named. */
export async function read(
  session: Session,
  wanted?: readonly string[],
): Promise<Map<string, Tensor>> {
  const entries = (state?.results ?? []).flatMap((result, index) => {
    const { name } = session.analysis.results[index];
    const skip = wanted && !wanted.includes(name) && result.shape.length > 0;
    if (skip) return [];
    const tensor = isResident(result) ? result.read() : Promise.resolve(result);
    return [tensor.then((value) => [name, compact(value)] as const)];
  });
  return new Map(await Promise.all(entries));
}

export interface StepRequest {
  readonly feedback: readonly Feedback[];
  /** Start from the inputs, not from the last step. */
  readonly restart: boolean;
  readonly wanted?: readonly string[] | undefined;
}

async function step(session: Session, request: StepRequest): Promise<Output> {
  const { analysis, sizes } = session;
  const program = await prepare(session);
  const { executable } = program;
  session.onProgress({ stage: "Making inputs" });
  const initial = session.inputs.all();
  const sources = analysis.arguments.map(({ name }) => {
    const wire = request.feedback.find(({ argument }) => argument === name);
    return analysis.results.findIndex((result) => result.name === wire?.result);
  });
  const keys = [executable, ...sources, ...initial.filter((_, index) => sources[index] >= 0)];
  if (request.restart || (state && !sameItems(state.keys, keys))) forget();

  const started = performance.now();
  const fed = initial.map((tensor, index) => state?.results[sources[index]] ?? tensor);
  const inputs = await program.place(fed, session);
  const uploadMs = performance.now() - started;
  session.onProgress({ stage: "Running" });
  const { results, runMs, transferMs } = await (request.feedback.length > 0
    ? executable.runResident(inputs, session)
    : executable.run(inputs, session));
  const count = (state?.step ?? 0) + 1;
  forget();
  state = { keys, step: count, results };
  const finished = performance.now();
  const shown = await read(session, request.wanted);
  const remote = "insight" in executable;
  return {
    results: shown,
    resultCount: results.length,
    step: count,
    sizes,
    generated: session.inputs.generated,
    engine: [engineLabel(session.engineChoice), executable.backend].filter(Boolean).join(" on "),
    compileMs: executable.compileMs,
    runMs,
    transferMs: transferMs + (remote ? uploadMs + performance.now() - finished : 0),
    peakBytes: executable.peakBytes,
    insight: remote ? (executable as BridgeExecutable).insight : undefined,
    notes: session.locate(program.notes),
  };
}

/** Runs the model once, on the inputs or on the last step's results. */
export async function advance(session: Session, request: StepRequest): Promise<Output> {
  try {
    return await step(session, request);
  } catch (error) {
    // A bridge that has restarted has lost the executable and every buffer.
    if (isBridge(session.job.engine)) {
      forget();
      session.warm.cool();
    }
    throw error;
  }
}

/** One plain run, which leaves play mode's state alone. */
export async function once(session: Session): Promise<Run> {
  return session.run((await prepare(session)).engine, session);
}

/** A result with more elements is swept by its mean. */
const MAX_CURVES = 16;

/** One point of a sweep: the named result, or with no name the time of a second, warm run. */
export async function sample(
  session: Session,
  changes: Pick<Job, "sizes" | "inputs">,
  name: string | undefined,
): Promise<{ values: number[]; mean: boolean }> {
  const changed = session.with({
    sizes: { ...session.sizes, ...changes.sizes },
    inputs: { ...session.job.inputs, ...changes.inputs },
  });
  const { executable } = await prepare(changed);
  const tensors = changed.inputs.all();
  const { results } = await executable.run(tensors, changed);
  if (name === undefined)
    return { values: [(await executable.run(tensors, changed)).runMs], mean: false };
  const index = session.analysis.results.findIndex((port) => port.name === name);
  if (index < 0) throw new InputError(`The model has no result ${name}. Choose another.`);
  const values = Array.from(gridOf(results[index]).values);
  const swept = Object.keys(changes.sizes);
  const grows = session.analysis.results[index].shape.some((dim) =>
    swept.some((n) => mentions(dim, n)),
  );
  if (values.length <= MAX_CURVES && !grows) return { values, mean: false };
  return { values: [values.reduce((sum, value) => sum + value, 0) / values.length], mean: true };
}

/** The inputs with these keys, for plotting. */
export function inputs(session: Session, keys: readonly string[]): Map<string, Tensor> {
  const { analysis, sizes } = session;
  const ports = analysis.arguments.filter(({ name }) => keys.includes(inputKey(name)));
  checkMemory(analysis, sizes, (at) => portBytes(ports, at), USE_COMMAND);
  return new Map(
    ports.map((port) => {
      const { tensor } = session.inputs.at(analysis.arguments.indexOf(port));
      return [inputKey(port.name), compact(tensor)];
    }),
  );
}

/** What the bridge's compiler made of the module. */
export async function artifact(session: Session): ReturnType<BridgeExecutable["artifact"]> {
  return ((await prepare(session)).executable as BridgeExecutable).artifact(session);
}

/** The milliseconds of warm runs, timed beside the bridge's device. */
export async function time(session: Session, runs: number): Promise<readonly number[]> {
  const { executable } = await prepare(session);
  return (executable as BridgeExecutable).time(session.inputs.all(), runs, session);
}
