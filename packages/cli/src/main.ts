#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { version } from "../../../package.json";
import { addCommands } from "./commands.ts";
import { explain } from "./report.ts";

const program = new Command("refinery")
  .description("Open, refine and run StableHLO models.")
  .version(version)
  .showHelpAfterError("Add --help to see the options.")
  .exitOverride();
addCommands(program);

// `| head` closes the pipe early. That is no fault, but a file and an exit status may be still to come.
for (const stream of [process.stdout, process.stderr])
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(stream === process.stdout ? explain(error) : 1);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = explain(error);
}
