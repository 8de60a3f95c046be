import type { Engine } from "@refinery/engines";
import { DiagnosticError, sizeLimits } from "@refinery/ir";
import { missingInputs, type Warm } from "@refinery/runner";
import { DEFAULT_ENGINE, ENGINE_NAMES } from "@refinery/runner/engines";
import {
  contiguous,
  type DType,
  DTYPES,
  elementCount,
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
import { atSharedStep, requested } from "../settle.ts";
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

/** Unlike the command, the library makes nothing up unless it is given a seed. */
export function planFor(opened: Opened, options: RunOptions): ReturnType<typeof requested> {
  const given = Object.entries(options.inputs ?? {});
  const arrays = given.flatMap(([name, input]) =>
    typeof input === "number" ? [] : [[name, within(name, () => tensorOf(input))] as const],
  );
  const values = given.flatMap(([name, input]) =>
    typeof input === "number" ? [[name, Object.is(input, -0) ? "-0" : String(input)]] : [],
  );
  const { sizes, seed } = options;
  const found = requested(opened, { arrays, values: Object.fromEntries(values), sizes, seed });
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

export async function runOpened(opened: Opened, options: RunOptions): Promise<Run> {
  const found = planFor(opened, options);
  const { plan, notes: played } = atSharedStep(opened, found.plan);
  const notes = [...found.notes, ...played];
  plan.admit();
  const engine = await engineFor(options);
  const run = await inTurn(opened, () => plan.run(engine, { signal: options.signal }));
  const { analysis } = opened;
  const results = run.results.map((x, i) => ({ name: analysis.results[i].name, ...arrayOf(x) }));
  const remarks = [...run.notes, ...sizeLimits(analysis, run.sizes, engine)];
  const warnings = [...notes, ...remarks.filter(({ severity }) => severity !== "note")];
  const { sizes, generated } = run;
  return { sizes, results, generated, warnings: warnings.map(({ message }) => message) };
}
