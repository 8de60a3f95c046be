import type { Sizes } from "@refinery/ir";
import {
  type Frame,
  inputsAt,
  type makeReference,
  Player,
  type Program,
  readHeld,
  stateOf,
} from "@refinery/runner";
import type { BridgeExecutable, Insight } from "@refinery/runtime-bridge/client";
import { InputError, type Tensor } from "@refinery/tensor";
import type { Course, Feedback, PlayState } from "@refinery/workspace";
import { gridOf, type Part } from "../plots/view.ts";
import { mentions } from "../sizes/mentions.ts";
import { inputKey } from "../store/document.ts";
import { engineLabel, isBridge } from "../store/engines.ts";
import type { Problem } from "../store/problem.ts";
import { compact } from "../worker/compact.ts";
import { checkMemory, checkPorts, portBytes, USE_COMMAND } from "../worker/memory.ts";
import type { Job, Session } from "../worker/session.ts";
import { type Trace, traced } from "./trace.ts";

export interface Computed {
  /** Names the step for as long as the worker holds it. */
  readonly id: number;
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
  /** From the request to the answer. */
  readonly totalMs: number;
  readonly peakBytes: number | undefined;
  readonly insight: Insight | undefined;
  readonly notes: readonly Problem[];
}

function admit(session: Session): void {
  session.onProgress({ stage: "Refining" });
  session.check();
  checkPorts(session);
  session.admit();
}

async function prepare(session: Session): Promise<Program> {
  admit(session);
  return session.compile(await session.engine(), session);
}

const player = new Player();
const ids = new WeakMap<Frame, number>();

const frameCalled = (id: number) => player.frames.find((frame) => ids.get(frame) === id);

/** The scalars and the named results; every result when none is named. */
async function resultsOf(session: Session, frame: Frame, wanted?: readonly string[]) {
  const entries = frame.results.flatMap((result, index) => {
    const { name } = session.analysis.results[index];
    const skip = wanted && !wanted.includes(name) && result.shape.length > 0;
    return skip ? [] : [readHeld(result).then((value) => [name, compact(value)] as const)];
  });
  return new Map(await Promise.all(entries));
}

async function computing(
  session: Session,
  wanted: readonly string[] | undefined,
  compute: () => Promise<Frame>,
): Promise<Computed> {
  const started = performance.now();
  try {
    const frame = await compute();
    const finished = performance.now();
    const results = await resultsOf(session, frame, wanted);
    const { program, step, runMs, transferMs, uploadMs } = frame;
    const { executable } = program;
    const remote = "insight" in executable;
    // A count would start again in the next worker.
    const id = Math.random();
    ids.set(frame, id);
    return {
      id,
      results,
      resultCount: frame.results.length,
      step,
      sizes: session.sizes,
      generated: session.inputs.generated,
      engine: [engineLabel(session.engineChoice), executable.backend].filter(Boolean).join(" on "),
      compileMs: executable.compileMs,
      runMs,
      transferMs: transferMs + (remote ? uploadMs + performance.now() - finished : 0),
      totalMs: performance.now() - started,
      peakBytes: executable.peakBytes,
      insight: remote ? (executable as BridgeExecutable).insight : undefined,
      notes: session.locate(program.notes),
    };
  } catch (error) {
    // A bridge that has restarted has lost the executable and every buffer.
    if (isBridge(session.job.engine)) {
      player.keep();
      session.warm.cool();
    }
    throw error;
  }
}

/** The course's step, computed from its start. A plain run is a course of one step. */
export async function replay(
  session: Session,
  course: Course,
): Promise<Computed & { trace: Trace }> {
  admit(session);
  let trace: Trace | undefined;
  const computed = await computing(session, undefined, async () => {
    for await (const frame of player.replay(session, await session.engine(), course, session)) {
      trace = traced(trace, frame.step, await resultsOf(session, frame, []));
    }
    return player.frames.at(-1)!;
  });
  return { ...computed, trace: trace! };
}

export interface StepRequest {
  /** The `id` of the step on screen. */
  readonly from: number;
  readonly way: "again" | "next";
  readonly feedback: readonly Feedback[];
  readonly wanted?: readonly string[] | undefined;
}

/** Undefined when the step to go on from is no longer held, as for `read` and `heldState`. */
export async function advance(
  session: Session,
  { from, way, feedback, wanted }: StepRequest,
): Promise<Computed | undefined> {
  admit(session);
  const frame = frameCalled(from);
  if (frame?.program.engine !== (await session.engine())) return undefined;
  return computing(session, wanted, () => player[way](frame, session, feedback, session));
}

export async function read(session: Session, id: number): Promise<Map<string, Tensor> | undefined> {
  const frame = frameCalled(id);
  return frame && resultsOf(session, frame);
}

async function compactState(frame: Frame): Promise<PlayState> {
  const entries = Object.entries(await stateOf(frame));
  return Object.fromEntries(entries.map(([name, tensor]) => [name, compact(tensor)]));
}

export async function heldState(_: Session, id: number): Promise<PlayState | undefined> {
  const frame = frameCalled(id);
  return frame && compactState(frame);
}

export async function replayedState(session: Session, course: Course): Promise<PlayState> {
  return compactState(frameCalled((await replay(session, course)).id)!);
}

/** The job's step once more, which leaves play mode's state alone. */
export async function once(session: Session): Promise<Parameters<typeof makeReference>[1]> {
  const { engine, executable } = await prepare(session);
  const { job, sizes } = session;
  const inputs = inputsAt(session, job.state);
  const { results } = await executable.run(inputs, session);
  return { job, sizes, engine: engine.name, inputs, generated: session.inputs.generated, results };
}

/** A result with more elements is swept by its mean. */
const MAX_CURVES = 16;

/** One point of a sweep: the named result, or with no name the time of a second, warm run. */
export async function sample(
  session: Session,
  changes: Pick<Job, "sizes" | "inputs">,
  name: string | undefined,
  part: Part | undefined,
): Promise<{ values: number[]; mean: boolean; generated: string[] }> {
  const changed = session.with({
    sizes: { ...session.sizes, ...changes.sizes },
    inputs: { ...session.job.inputs, ...changes.inputs },
  });
  const { executable } = await prepare(changed);
  const tensors = changed.inputs.all();
  const { results } = await executable.run(tensors, changed);
  const { generated } = changed.inputs;
  if (name === undefined)
    return { values: [(await executable.run(tensors, changed)).runMs], mean: false, generated };
  const index = session.analysis.results.findIndex((port) => port.name === name);
  if (index < 0) throw new InputError(`The model has no result ${name}. Choose another.`);
  const values = Array.from(gridOf(results[index], part).values);
  const swept = Object.keys(changes.sizes);
  const grows = session.analysis.results[index].shape.some((dim) =>
    swept.some((n) => mentions(dim, n)),
  );
  if (values.length <= MAX_CURVES && !grows) return { values, mean: false, generated };
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return { values: [mean], mean: true, generated };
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
