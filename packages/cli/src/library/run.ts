import type { Engine } from "@refinery/engines";
import { DiagnosticError, sizeLimits } from "@refinery/ir";
import { missingInputs, type Program, type Warm } from "@refinery/runner";
import { DEFAULT_ENGINE, ENGINE_NAMES } from "@refinery/runner/engines";
import {
  contiguous,
  type DType,
  DTYPES,
  elementCount,
  fromStorage,
  fromValues,
  InputError,
  isFloat,
  isComplex,
  quoted,
  type Tensor,
  within,
} from "@refinery/tensor";
import { startEngine } from "../engines.ts";
import type { Opened } from "../open.ts";
import { atSharedStep, type Request, requested } from "../settle.ts";
import type { NdArray, Run, RunOptions } from "./types.ts";

export function arrayOf(tensor: Tensor): NdArray {
  const { dtype, shape, data } = contiguous(tensor);
  return { dtype, shape, data };
}

export function tensorOf(input: NdArray): Tensor {
  const { shape, data } = input;
  if (!Object.hasOwn(DTYPES, input.dtype))
    throw new InputError(
      `${quoted(input.dtype)} is not an element type. Use one such as f64, f32 or i32.`,
    );
  const dtype = input.dtype as DType;
  const count = elementCount(shape) * DTYPES[dtype].lanes;
  if (!shape.every((size) => Number.isInteger(size) && size >= 0) || data.length !== count)
    throw new InputError(
      `The shape [${shape.join(", ")}] does not suit its ${data.length} values.`,
    );
  if (isFloat(dtype) || isComplex(dtype)) return fromValues(dtype, shape, data);
  const values = Array.from(data);
  const refuse = (value: number | bigint): never => {
    throw new InputError(`${value} does not fit ${dtype}. Name a type that holds it.`);
  };
  for (const value of values)
    if (typeof value === "number" && !Number.isSafeInteger(value)) refuse(value);
  const tensor = fromValues(dtype, shape, values);
  values.forEach((value, i) => BigInt(value) === BigInt(tensor.data[i]) || refuse(value));
  return tensor;
}

const engines = new Map<string, Promise<Engine>>();

/** Engines stay open, so that what they compiled stays warm. None keeps the process alive. */
export function engineFor({ engine = DEFAULT_ENGINE, device }: RunOptions): Promise<Engine> {
  const name = ENGINE_NAMES.find((known) => known === engine);
  if (!name) throw new InputError(`The engines are ${ENGINE_NAMES.join(", ")}.`);
  const key = `${name} ${device}`;
  const opening = engines.get(key) ?? startEngine({ engine: name, device });
  engines.set(key, opening);
  opening.catch(() => engines.delete(key));
  return opening;
}

type Reader = (input: NdArray) => Tensor;

/** For arrays that nothing will change, and that are in their type's own storage. */
export const sharing: Reader = ({ dtype, shape, data }) =>
  fromStorage(dtype as DType, shape, data as Tensor["data"]);

export function requestOf({ inputs = {}, sizes, seed }: RunOptions, read = tensorOf): Request {
  const given = Object.entries(inputs);
  const arrays = given.flatMap(([name, input]) =>
    typeof input === "number" ? [] : [[name, within(name, () => read(input))] as const],
  );
  const values = given.flatMap(([name, input]) =>
    typeof input === "number" ? [[name, Object.is(input, -0) ? "-0" : String(input)]] : [],
  );
  return { arrays, values: Object.fromEntries(values), sizes, seed };
}

/** Unlike the command, the library makes nothing up unless it is given a seed. */
export function complete(found: ReturnType<typeof requested>): ReturnType<typeof requested> {
  const { unset } = found.plan.inputs;
  if (unset.length > 0) throw new DiagnosticError([missingInputs(unset)]);
  return found;
}

const turns = new WeakMap<Warm, Promise<unknown>>();
const unwanted = new FinalizationRegistry((warm: Warm) => warm.cool());

/** A model keeps one compiled program, so its calls take turns. */
export function inTurn<Result>({ plan }: Opened, work: () => Promise<Result>): Promise<Result> {
  if (!turns.has(plan.warm)) unwanted.register(plan, plan.warm);
  const turn = (turns.get(plan.warm) ?? Promise.resolve()).then(work);
  turns.set(plan.warm, turn.then(Boolean, Boolean));
  return turn;
}

/** A model's last call. The next may differ only in what its arrays hold, which settles nothing anew. */
interface Habit {
  readonly key: string;
  readonly program: Program;
  /** For each argument, the place of its array in the call, or else its value. */
  readonly sources: readonly (number | Tensor)[];
  readonly facts: Omit<Run, "results">;
}

const habits = new WeakMap<Opened, Habit>();

export async function runOpened(
  opened: Opened,
  options: RunOptions,
  read = tensorOf,
): Promise<Run> {
  const { analysis } = opened;
  const { engine: name, device, signal } = options;
  const request = requestOf(options, read);
  const { arrays = [], values, sizes, seed } = request;
  const types = arrays.map(([key, { dtype, shape }]) => [key, dtype, shape]);
  const key = JSON.stringify([name, device, types, values, sizes, seed]);
  const named = (results: readonly Tensor[]) =>
    results.map((x, i) => ({ name: analysis.results[i].name, ...arrayOf(x) }));

  return inTurn(opened, async () => {
    const habit = habits.get(opened);
    if (habit?.key === key && habit.program === opened.plan.warm.program) {
      const inputs = habit.sources.map((source) =>
        typeof source === "number" ? arrays[source][1] : source,
      );
      const { results } = await habit.program.executable.run(inputs, { signal });
      return { ...habit.facts, results: named(results) };
    }
    const found = complete(requested(opened, request));
    const { plan, notes: played } = atSharedStep(opened, found.plan);
    const notes = [...found.notes, ...played];
    plan.admit();
    const engine = await engineFor(options);
    const run = await plan.run(engine, { signal });
    const remarks = [...run.notes, ...sizeLimits(analysis, run.sizes, engine)];
    const warnings = [...notes, ...remarks.filter(({ severity }) => severity !== "note")];
    const facts = {
      sizes: run.sizes,
      generated: run.generated,
      warnings: warnings.map(({ message }) => message),
    };
    const tensors = arrays.map(([, tensor]) => tensor);
    // An array that was converted or is a size, or a formula that may read one, must be looked at again.
    const isPlain =
      tensors.every((tensor) => run.inputs.includes(tensor)) &&
      !Object.values(plan.job.inputs).some(({ kind }) => kind === "formula");
    const sources = run.inputs.map((input) =>
      tensors.includes(input) ? tensors.indexOf(input) : input,
    );
    if (isPlain && plan.warm.program)
      habits.set(opened, { key, program: plan.warm.program, sources, facts });
    return { ...facts, results: named(run.results) };
  });
}
