import {
  checkSizes,
  completeInputs,
  type Diagnostic,
  matchInputs,
  sizesFromInputs,
  throwOnErrors,
} from "@refinery/ir";
import {
  contiguous,
  type DType,
  DTYPES,
  elementCount,
  fromValues,
  InputError,
  isFloat,
  isComplex,
  parseTensor,
  quoted,
  type Tensor,
  within,
} from "@refinery/tensor";
import { compileFor } from "../compile.ts";
import { DEFAULT_ENGINE, ENGINE_NAMES, usingEngine } from "../engines.ts";
import { unsetDimensions } from "../sizes.ts";
import type { Contents } from "./models.ts";
import type { NdArray, Run, RunOptions } from "./types.ts";

function tensorOf(input: NdArray | number): Tensor {
  if (typeof input === "number") return parseTensor(String(input));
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

export async function runContents(
  { source, analysis }: Contents,
  options: RunOptions,
): Promise<Run> {
  const { engine = DEFAULT_ENGINE, device, seed, signal } = options;
  if (!ENGINE_NAMES.includes(engine))
    throw new InputError(`The engines are ${ENGINE_NAMES.join(", ")}.`);
  const named = Object.entries(options.inputs ?? {}).map(
    ([name, input]) => [name, within(name, () => tensorOf(input))] as const,
  );
  const given = matchInputs(analysis, named);
  if (given.includes(undefined))
    matchInputs(analysis, source.arrays).forEach((tensor, i) => (given[i] ??= tensor));
  const missing = analysis.arguments
    .filter(({ contents }, i) => !given[i] && !contents)
    .map(({ name }) => name);
  if (missing.length > 0 && seed === undefined)
    throw new InputError(`Give ${missing.join(", ")} in inputs, or a seed to generate them from.`);
  const { sizes, diagnostics } = sizesFromInputs(analysis, given, options.sizes);
  throwOnErrors(diagnostics);
  throwOnErrors(checkSizes(analysis, sizes));
  const unset = unsetDimensions(analysis, sizes);
  if (unset.length > 0) throw new InputError(`Give ${unset.join(", ")} in sizes.`);

  const notes: Diagnostic[] = [];
  return usingEngine({ engine, device }, async (opened) => {
    const executable = await compileFor(
      opened,
      analysis,
      sizes,
      (told) => notes.push(...told),
      signal,
    );
    try {
      const { inputs, roundings } = completeInputs(analysis, given, sizes, seed ?? 0);
      const results = (await executable.run(inputs, { signal })).results.map((result, i) => {
        const { dtype, shape, data } = contiguous(result);
        return { name: analysis.results[i].name, dtype, shape, data };
      });
      const warnings = notes
        .filter(({ severity }) => severity !== "note")
        .map(({ message }) => message);
      return { sizes, results, warnings: [...roundings, ...warnings] };
    } finally {
      executable.dispose();
    }
  });
}
