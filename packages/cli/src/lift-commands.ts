import type { Command } from "commander";
import { withEngine } from "./engines.ts";
import {
  assignments,
  collect,
  names,
  outputOption,
  positiveNumber,
  seedOption,
  withExpect,
  withModel,
} from "./options.ts";

const sizeList = (text: string) =>
  text
    .split(/[,;\s]+/)
    .filter(Boolean)
    .map(positiveNumber);

export function addLiftCommands(program: Command): void {
  const finish = (command: Command) =>
    withEngine(
      command
        .option("--verbose", "list every edit")
        .addOption(outputOption("the .mlir file to write, or a .refinery bundle")),
    );

  finish(
    withExpect(program.command("lift"))
      .description("give fixed-size exports a placeholder")
      .argument("<files...>", "exports of one model, each at its own size")
      .requiredOption(
        "--dim <name=sizes>",
        "a dimension's size in each file (repeatable)",
        assignments("n=5,7,11", sizeList),
      )
      .option(
        "--set <id=formula>",
        "answer a question, as L12=1/n or L12=keep (repeatable)",
        assignments("L12=1/n", String),
      )
      .option("--keep-others", "keep each number in question that --set does not name")
      .option("--extrapolate", "also allow sizes outside the range that the exports span")
      .option(
        "--inputs <[name=]file[:key]>",
        "for --expect, and for a bundle (repeatable)",
        collect,
      )
      .addOption(seedOption())
      .option("--entry <function>", "the function to use, if not @main")
      .option("--weights <file>", "arrays for the model's constants (repeatable)", collect),
  ).action(async (files, options) =>
    (await import("./commands/lift.ts")).liftFiles(files, options),
  );

  finish(
    withModel(program.command("batch").description("add a placeholder batch axis, as vmap does"))
      .option(
        "--args <list>",
        "the arguments to map over, by position or name; all by default",
        names,
      )
      .option("--dim <name>", "the name of the new dimension", "b")
      .option("--trailing", "put the axis last; that is first in Julia's order"),
  ).action(async (file, options) => (await import("./commands/batch.ts")).batchFile(file, options));
}
