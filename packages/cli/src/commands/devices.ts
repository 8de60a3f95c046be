import { formatCuda } from "@refinery/ir";
import type { RuntimeInfo, RuntimeName } from "@refinery/runtime-bridge/client";
import { localBridge } from "@refinery/runtime-bridge/server";
import { formatBytes } from "@refinery/tensor";
import { loadKernels } from "../kernels.ts";
import type { NativeOptions } from "../native-options.ts";
import { prepare, settingsOf } from "../native.ts";
import { print, say } from "../report.ts";

interface Options extends NativeOptions {
  readonly engine: RuntimeName;
  readonly json?: boolean;
}

export async function setup(options: Options): Promise<void> {
  const bridge = localBridge(settingsOf(options));
  list(await prepare(bridge, options.engine).finally(() => bridge.close()));
}

export async function devices(options: Options): Promise<void> {
  const bridge = localBridge(settingsOf(options));
  const info = await bridge.runtime(options.engine).finally(() => bridge.close());
  for (const warning of info.warnings) say("warning", warning);
  const scripts = [...(await loadKernels(options.plugin))].map(([target, kernel]) => ({
    target,
    strided: Boolean(kernel.strided),
  }));
  if (options.json) {
    process.stdout.write(`${JSON.stringify({ ...info, scripts }, undefined, 2)}\n`);
    return;
  }
  list(info);
  if (scripts.length > 0) print("TypeScript kernels");
  for (const { target, strided } of scripts) print(`  @${target}${strided ? "  strided" : ""}`);
}

function list(info: RuntimeInfo): void {
  print(info.version);
  const several = info.devices.some((device) => device.process > 0);
  for (const { id, name, memoryBytes, process, cudaVersion } of info.devices) {
    const place = several ? `  process ${process}` : "";
    const cuda = cudaVersion === undefined ? "" : `  ${formatCuda(cudaVersion)}`;
    print(`  ${id.padEnd(8)} ${name}  ${formatBytes(memoryBytes)}${cuda}${place}`);
  }
  if (info.kernels.length > 0) print("Kernels");
  for (const { target, platform, abi, library, strided } of info.kernels) {
    print(`  @${target}  ${platform}  ${abi}${strided ? ", strided" : ""}  ${library}`);
  }
}
