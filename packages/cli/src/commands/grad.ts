import { checkKeepsArrays, derivedFrom, saveDerived } from "../bundles.ts";
import { derivative, type DerivativeRequest } from "../derivative.ts";
import { checkDerivedOutput } from "../files.ts";
import { open } from "../open.ts";
import type { ModelOptions } from "../options.ts";
import { report, reporting } from "../report.ts";

interface Options extends ModelOptions, Omit<DerivativeRequest, "mode"> {
  readonly jvp?: boolean;
  readonly vjp?: boolean;
  readonly output: string;
}

export async function grad(file: string, options: Options): Promise<void> {
  const { output, jvp, vjp } = options;
  await checkDerivedOutput(output, [file]);
  const opened = await open(file, options);
  await reporting(opened.model, async () => {
    checkKeepsArrays(opened, output);
    const { module, notes } = derivative(opened, {
      ...options,
      mode: jvp ? "jvp" : vjp ? "vjp" : "grad",
    });
    await saveDerived(output, module, () => derivedFrom(opened, module));
    report(opened.model, notes);
  });
}
