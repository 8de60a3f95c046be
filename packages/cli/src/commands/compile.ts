import { type InputFile, sizeLimits, throwOnErrors } from "@refinery/ir";
import type { Plan } from "@refinery/runner";
import type { BridgeExecutable, IreePlatform, RuntimeName } from "@refinery/runtime-bridge/client";
import { localBridge } from "@refinery/runtime-bridge/server";
import { formatBytes } from "@refinery/tensor";
import { checkWritable, writeOutput } from "../files.ts";
import type { NativeOptions } from "../native-options.ts";
import {
  type DeviceOptions,
  ireeOptionsOf,
  openNativeEngine,
  prepare,
  settingsOf,
} from "../native.ts";
import { open, type Opened } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { print, report, reporting, UsageError } from "../report.ts";
import { settle, withEverySize } from "../settle.ts";

interface Options extends ModelOptions, InputOptions, NativeOptions, DeviceOptions {
  readonly engine: RuntimeName;
  readonly target?: IreePlatform;
  readonly output?: string;
}

export async function compile(file: string, options: Options): Promise<void> {
  const { target, output } = options;
  if (target && options.engine !== "iree") {
    throw new UsageError("Only IREE compiles for a device that is not here. Add --engine iree.");
  }
  const opened = await open(file, options);
  if (output !== undefined) await checkWritable(output);
  const { name, bytes } = await reporting(opened.model, async () => {
    const plan = withEverySize(await settle(opened, options));
    return target ? build(opened, plan, target, options) : compileHere(opened, plan, options);
  });
  if (output !== undefined) await writeOutput(output, bytes);
  else print(`Add -o ${name} to keep what was compiled (${formatBytes(bytes.length)}).`);
}

async function build(
  { model }: Opened,
  plan: Plan,
  target: IreePlatform,
  options: Options,
): Promise<InputFile> {
  const { module, notes } = plan.refined("cpu", false);
  report(model, notes);
  const iree = ireeOptionsOf(options);
  const bridge = localBridge(settingsOf(options));
  try {
    await prepare(bridge, "iree");
    return await bridge.build(module, target, iree);
  } finally {
    await bridge.close();
  }
}

async function compileHere({ model }: Opened, plan: Plan, options: Options): Promise<InputFile> {
  const engine = await openNativeEngine(options.engine, options, plan);
  try {
    report(model, sizeLimits(plan.analysis, plan.sizes, engine));
    // Not `plan.compile`: it leaves a model's own checks to the runner, which the file goes without.
    const { module, notes } = plan.refined(engine.platform, false);
    throwOnErrors(engine.unsupported(module));
    const executable = await engine.compile(module);
    report(model, [...notes, ...executable.notes]);
    if (options.output !== "-") {
      const devices = executable.devices.map(({ id }) => id).join(", ");
      print(`Compiled for ${devices} in ${Math.round(executable.compileMs)} ms`);
      printInsight(executable, executable.devices.length > 1);
    }
    return await executable.artifact();
  } finally {
    await engine.dispose();
  }
}

function printInsight({ insight }: BridgeExecutable, sharded: boolean): void {
  const rows = [
    ["arguments", insight.argumentBytes, formatBytes],
    ["results", insight.resultBytes, formatBytes],
    ["temporaries", insight.temporaryBytes, formatBytes],
    ["bytes accessed", insight.bytesAccessed, formatBytes],
    [
      "FLOPs",
      insight.flops,
      (count: number) => `${count.toLocaleString("en-US")}, a loop's body counted once`,
    ],
  ] as const;
  for (const [label, figure, format] of rows) {
    if (figure !== null) print(`  ${label.padEnd(15)}${format(figure)}`);
  }
  if (sharded) print("  Each figure is for one device.");
}
