import { basename, extname } from "node:path";
import { moduleFile, weightsOf } from "@refinery/ir";
import { writeNpz } from "@refinery/tensor";
import { writeOutput } from "../files.ts";
import { open, openModel } from "../open.ts";
import type { ModelOptions } from "../options.ts";
import { reporting, say, UsageError } from "../report.ts";

export interface ConvertOptions extends ModelOptions {
  readonly output: string;
}

type Converter = (file: string, options: ConvertOptions) => Promise<void>;

/** Needs no analysis, so a module that does not verify still converts. */
const toText: Converter = async (file, options) =>
  writeOutput(options.output, moduleFile((await openModel(file, options)).module).chunks);

const toWeights: Converter = async (file, options) =>
  writeOutput(options.output, writeNpz(weightsOf(await openModel(file, options))));

const toOnnx: Converter = async (file, options) => {
  const { exportOnnx } = await import("@refinery/engines/onnx");
  const opened = await open(file, options);
  const dataPath = `${options.output}.data`;
  const { model, data } = await reporting(opened.model, () =>
    exportOnnx(opened.analysis, basename(dataPath)),
  );
  await writeOutput(options.output, model);
  if (!data) return;
  await writeOutput(dataPath, data);
  say("note", `The weights are in ${dataPath}. Keep it beside the model, under that name.`);
};

const toPython: Converter = async (file, options) => {
  const { CONSTANTS_SUFFIX, writePython } = await import("@refinery/ir/python");
  const opened = await open(file, options);
  const { source, arrays } = await reporting(opened.model, () => writePython(opened.analysis));
  await writeOutput(options.output, source);
  if (arrays.size === 0) return;
  const path = options.output.slice(0, -".py".length) + CONSTANTS_SUFFIX;
  await writeOutput(path, writeNpz(arrays));
  say("note", `The large constants are in ${path}. Keep it beside the code, under that name.`);
};

/** By the extension of the output. */
const FORMATS = new Map<string, Converter>([
  [".mlir", toText],
  [".onnx", toOnnx],
  [".py", toPython],
  [".npz", toWeights],
]);

export async function convert(file: string, options: ConvertOptions): Promise<void> {
  const { output } = options;
  const converter = output === "-" ? toText : FORMATS.get(extname(output).toLowerCase());
  if (!converter)
    throw new UsageError(`The name ${output} should end in ${[...FORMATS.keys()].join(" or ")}.`);
  await converter(file, options);
}
