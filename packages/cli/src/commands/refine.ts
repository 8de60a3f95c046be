import { type Platform, refine, sizeLimits } from "@refinery/ir";
import { derivedFrom, saveDerived } from "../bundles.ts";
import { checkDerivedOutput } from "../files.ts";
import { open } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, reporting } from "../report.ts";
import { settle, withEverySize } from "../settle.ts";

interface Options extends ModelOptions, InputOptions {
  readonly platform?: Platform;
  readonly output: string;
}

export async function refineFile(file: string, options: Options): Promise<void> {
  await checkDerivedOutput(options.output, [file]);
  const opened = await open(file, options);
  const { model, analysis } = opened;
  await reporting(model, async () => {
    const plan = withEverySize(await settle(opened, options));
    plan.check();
    const { module, notes } = refine(analysis, plan.sizes, { platform: options.platform });
    report(model, [...notes, ...sizeLimits(analysis, plan.sizes, options.platform)]);
    // The plan has the arrays that came beside the model, under those of the flags.
    const settled = { ...opened, plan, model: { ...model, arrays: new Map() } };
    await saveDerived(options.output, module, () => derivedFrom(settled, module));
  });
}
