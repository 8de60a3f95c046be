import { type Command, Option } from "commander";
import { addDerivativeCommands } from "./derivative-commands.ts";
import { withEngine } from "./engines.ts";
import { addLiftCommands } from "./lift-commands.ts";
import { addNativeCommands } from "./native-commands.ts";
import {
  byteCount,
  outputOption,
  positiveNumber,
  seedOption,
  withExpect,
  withInputs,
  withModel,
} from "./options.ts";
import { withPackFlags } from "./pack-options.ts";

const platform = (what: string) =>
  new Option("--platform <name>", what).choices(["cpu", "cuda", "rocm"]);

/** Each action imports its command, so that start-up loads only what is asked for. */
export function addCommands(program: Command): void {
  const command = (name: string, summary: string) => program.command(name).description(summary);

  withInputs(withModel(command("inspect", "show dimensions, constraints, signature and cost")))
    .addOption(platform("whose size limits to warn of; the export's own by default"))
    .option("--memory <size>", "show the largest sizes that fit in this much, as 16GB", byteCount)
    .option("--json", "answer in JSON")
    .action(async (file, options) =>
      (await import("./commands/inspect.ts")).inspect(file, options),
    );

  withInputs(withModel(command("refine", "write a static module that plain XLA compiles")))
    .addOption(platform("rewrite linear algebra for this platform"))
    .addOption(outputOption("the .mlir file to write, or a .refinery bundle"))
    .action(async (file, options) =>
      (await import("./commands/refine.ts")).refineFile(file, options),
    );

  const running = (name: string, summary: string) =>
    withExpect(withEngine(withInputs(withModel(command(name, summary))).addOption(seedOption())));

  running("run", "run a model on given or generated inputs")
    .option("--shard <dimension>", "split a dimension over a native engine's devices")
    .option("--repeat <count>", "compile once and run this many times", positiveNumber, 1)
    .option("-o, --output <file>", "the .npz file for the results; .npy or .csv for a single one")
    .action(async (file, options) => (await import("./commands/run.ts")).run(file, options));

  withEngine(command("check", "run a module's check ops, or a bundle's stored results"))
    .argument("<files...>", "modules or bundles; - reads standard input")
    .action(async (files, options) => (await import("./commands/check.ts")).check(files, options));

  withModel(command("convert", "write a model in another format, keeping its placeholders"))
    .addOption(outputOption("the .mlir, .onnx or .py file to write, or a .npz of the weights"))
    .action(async (file, options) =>
      (await import("./commands/convert.ts")).convert(file, options),
    );

  withPackFlags(running("pack", "run a model and write a bundle to share")).action(
    async (file, options) => (await import("./commands/pack.ts")).pack(file, options),
  );

  command("diff", "compare two modules by structure; exits with 1 if they differ")
    .argument("<a>")
    .argument("<b>")
    .action(async (a, b) => (await import("./commands/diff.ts")).diff(a, b));

  addLiftCommands(program);
  addDerivativeCommands(program);
  addNativeCommands(program);
}
