import { type Command, Option } from "commander";
import { port, withNative } from "./native-options.ts";
import { collect } from "./options.ts";

/** Declares `serve`, `setup` and `devices`. */
export function addNativeCommands(program: Command): void {
  const engine = (): Option =>
    new Option("--engine <name>", "the native runtime").choices(["xla"]).default("xla");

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
