import { type Command, InvalidArgumentError, Option } from "commander";
import { byteCount, collect, positiveNumber } from "./options.ts";

/** The flags of the commands that start a native runtime. */
export interface NativeOptions {
  readonly python?: string;
  readonly build?: "cpu" | "cuda12" | "cuda13";
  /** In seconds. */
  readonly timeout?: number;
  /** In bytes. */
  readonly memory?: number;
  readonly cpuDevices?: number;
  readonly peer?: readonly string[];
  readonly coordinator?: string;
  readonly plugin?: readonly string[];
  readonly architecture?: string;
  /** As written inside `#iree_gpu.pipeline_options<…>`. */
  readonly pipelineOptions?: string;
}

const SECONDS: Readonly<Record<string, number>> = { "": 1, s: 1, m: 60, min: 60, h: 3600 };

function duration(text: string): number {
  const [, count, unit] = /^\s*(\d*\.?\d+) *(s|m|min|h|)\s*$/.exec(text.toLowerCase()) ?? [];
  if (count === undefined) throw new InvalidArgumentError("Write it as 90, 90s, 15m or 2h.");
  return Number(count) * SECONDS[unit];
}

function address(text: string): string {
  if (/^(?:[\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i.test(text)) return text;
  throw new InvalidArgumentError("Write it as node1:9876, with this machine's name.");
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("It should be from 1 to 65535, or 0 for any free one.");
}

export function withNative(command: Command): Command {
  return command
    .optionsGroup("Native runtime:")
    .option("--python <path>", "a Python that has the runtime; also REFINERY_PYTHON")
    .addOption(
      new Option(
        "--build <name>",
        "the build of JAX to install and use; by default, this machine's",
      )
        .choices(["cpu", "cuda12", "cuda13"])
        .conflicts("python"),
    )
    .option("--timeout <time>", "the longest compile or run, 10m by default; 0 for none", duration)
    .option("--memory <size>", "what a run may use on the CPU, as 16GB", byteCount)
    .option("--cpu-devices <count>", "make several devices of the CPU", positiveNumber)
    .option(
      "--peer <command>",
      "start a further process, as 'ssh node2 python3' (repeatable)",
      collect,
    )
    .option("--coordinator <host:port>", "where the peers reach this machine", address)
    .option(
      "--plugin <file>",
      "load kernels: FILE.ts, MANIFEST.json or TARGET=LIBRARY (repeatable)",
      collect,
    );
}

/** For the commands that compile. */
export function withCompiler(command: Command): Command {
  return withNative(command)
    .option("--architecture <name>", "the chip that IREE compiles for, as sm_80, gfx942 or rdna3")
    .option("--pipeline-options <fields>", "IREE's GPU options, as 'prefetch_num_stages = 2'");
}
