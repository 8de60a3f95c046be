import { type Command, InvalidArgumentError } from "commander";
import { type Assignments, collect } from "./options.ts";

export interface PackFlags {
  readonly output: string;
  readonly title?: string;
  readonly author?: readonly string[];
  readonly license?: string;
  readonly citation?: string;
  readonly notes?: string;
  readonly describe?: Assignments;
  readonly unit?: Assignments;
}

/** One to a flag, since a description may hold commas and equals signs. */
function label(text: string, earlier: Assignments = {}): Assignments {
  const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write it as name=text.");
  return { ...earlier, [name.trim()]: value.trim() };
}

export function withPackFlags(command: Command): Command {
  return command
    .requiredOption("-o, --output <file>", "the .refinery file to write")
    .option("--title <text>", "the file's name by default")
    .option("--author <name>", "(repeatable)", collect)
    .option("--license <name>", "such as CC-BY-4.0")
    .option("--citation <text>", "how to cite the model")
    .option("--notes <file>", "a Markdown file to show beside the plots")
    .option(
      "--describe <name=text>",
      "describe a dimension, argument or result (repeatable)",
      label,
    )
    .option("--unit <name=unit>", "give one its unit (repeatable)", label);
}
