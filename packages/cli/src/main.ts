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

// `refinery inspect model.mlir | head` closes the pipe early, which is no fault.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  process.exit(error.code === "EPIPE" ? process.exitCode : explain(error));
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else process.exitCode = explain(error);
}
