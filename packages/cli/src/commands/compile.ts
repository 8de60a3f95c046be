import { type InputFile, refine, type Sizes } from "@refinery/ir";
import type { BridgeExecutable, IreePlatform, RuntimeName } from "@refinery/runtime-bridge/client";
import { localBridge } from "@refinery/runtime-bridge/server";
import { formatBytes } from "@refinery/tensor";
import { compileFor } from "../compile.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { givenInputs } from "../inputs.ts";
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
import { chosenSizes } from "../sizes.ts";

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
    const sizes = chosenSizes(opened, await givenInputs(opened, options), options);
    return target ? build(opened, sizes, target, options) : compileHere(opened, sizes, options);
  });
  if (output !== undefined) await writeOutput(output, bytes);
  else print(`Add -o ${name} to keep what was compiled (${formatBytes(bytes.length)}).`);
}

async function build(
  { model, analysis }: Opened,
  sizes: Sizes,
  target: IreePlatform,
  options: Options,
): Promise<InputFile> {
  const { module, notes } = refine(analysis, sizes, { platform: "cpu" });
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

async function compileHere(
  { model, analysis }: Opened,
  sizes: Sizes,
  options: Options,
): Promise<InputFile> {
  const engine = await openNativeEngine(options.engine, options, { analysis, sizes });
  try {
    const executable = (await compileFor(engine, analysis, sizes, (notes) =>
      report(model, notes),
    )) as BridgeExecutable;
    if (options.output !== "-") {
      const devices = engine.devices.map(({ id }) => id).join(", ");
      print(`Compiled for ${devices} in ${Math.round(executable.compileMs)} ms`);
      printInsight(executable, engine.devices.length > 1);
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
