import { printModule } from "@refinery/ir";
import { writeOutput } from "../files.ts";
import { openModel } from "../open.ts";
import type { ModelOptions } from "../options.ts";

export async function convert(file: string, options: ModelOptions & { output: string }) {
  const model = await openModel(file, options);
  await writeOutput(options.output, printModule(model.module));
}
