import {
  defaultSizes,
  DiagnosticError,
  error,
  type Platform,
  printModule,
  refine,
  sizeLimits,
} from "@refinery/ir";
import { withStoredSizes } from "../bundles.ts";
import { writeOutput } from "../files.ts";
import { givenInputs } from "../inputs.ts";
import { open } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, reporting } from "../report.ts";
import { chosenSizes, unsetDimensions } from "../sizes.ts";

interface Options extends ModelOptions, InputOptions {
  readonly platform?: Platform;
  readonly output: string;
}

export async function refineFile(file: string, options: Options): Promise<void> {
  const opened = await open(file, options);
  const { model, analysis } = opened;
  await reporting(model, async () => {
    const given = await givenInputs(opened, options);
    const sizes = withStoredSizes(opened, given, chosenSizes(opened, given, options));
    const unset = unsetDimensions(analysis, sizes);
    if (unset.length > 0) {
      const message = `No size is given for ${unset.join(", ")}. Use --dim, or --inputs with the arrays.`;
      const fix = { label: "Set the sizes", dimensions: defaultSizes(analysis, sizes) };
      throw new DiagnosticError([{ ...error("missing-size", message), fix }]);
    }
    const { module, notes } = refine(analysis, sizes, { platform: options.platform });
    report(model, [...notes, ...sizeLimits(analysis, sizes, options.platform)]);
    await writeOutput(options.output, printModule(module));
  });
}
