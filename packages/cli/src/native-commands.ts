import { type Command, Option } from "commander";
import { port, withCompiler, withNative } from "./native-options.ts";
import { collect, withInputs, withModel } from "./options.ts";

/** Declares `compile`, `serve`, `setup` and `devices`. */
export function addNativeCommands(program: Command): void {
  const engine = (): Option =>
    new Option("--engine <name>", "the native runtime").choices(["xla", "iree"]).default("xla");

  withCompiler(
    withInputs(withModel(program.command("compile")))
      .description("compile with a native runtime, and show its memory and cost figures")
      .addOption(engine())
      .option("--device <device>", "cpu, gpu, or ids from `refinery devices`")
      .option("--shard <dimension>", "split a dimension over the devices")
      .addOption(
        new Option("--target <platform>", "with IREE, a platform that need not be here")
          .choices(["cpu", "cuda", "hip", "vulkan", "metal"])
          .conflicts(["device", "shard"]),
      )
      .option("-o, --output <file>", "where to write XLA's optimised HLO or IREE's .vmfb"),
  ).action(async (file, options) => (await import("./commands/compile.ts")).compile(file, options));

  const serve = program
    .command("serve")
    .description("serve the page and the bridge")
    .argument("[file]", "a model or bundle for the page to open; - reads standard input")
    .option("--port <number>", "8642 by default, or any free one when that is taken", port)
    .option("--no-open", "do not open a browser")
    .option("--allow-origin <site>", "let that site's page use the bridge (repeatable)", collect)
    .action(async (file, options) => (await import("./commands/serve.ts")).serve(file, options));

  const setup = program
    .command("setup")
    .description("install a native runtime")
    .addOption(engine())
    .action(async (options) => (await import("./commands/devices.ts")).setup(options));

  const devices = program
    .command("devices")
    .description("list what a native runtime sees")
    .addOption(engine())
    .option("--json", "print JSON")
    .action(async (options) => (await import("./commands/devices.ts")).devices(options));

  [serve, setup, devices].forEach(withNative);
}
