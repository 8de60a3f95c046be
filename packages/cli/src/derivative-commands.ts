import { type Command, InvalidArgumentError, Option } from "commander";
import { withEngine } from "./engines.ts";
import {
  assignments,
  names,
  outputOption,
  positiveNumber,
  withInputs,
  withModel,
} from "./options.ts";

/** `0:10`, `0:` or `:1e-3`. */
function interval(text: string): [number, number] {
  const ends = text.split(":").map((end, i) => {
    const word = end.trim().replace(/^([+-]?)inf$/i, "$1Infinity");
    return word === "" ? (i === 0 ? -Infinity : Infinity) : Number(word);
  });
  if (ends.length === 2 && ends[0] < ends[1]) return [ends[0], ends[1]];
  throw new InvalidArgumentError("Write it as rate=0:10, or rate=0: for no upper bound.");
}

export function addDerivativeCommands(program: Command): void {
  withModel(program.command("grad").description("write a model's derivative as a module"))
    .requiredOption("--wrt <list>", "the arguments to differentiate by, by position or name", names)
    .option("--of <result>", "the scalar result whose gradient to give")
    .addOption(
      new Option("--jvp", "forward mode: take a tangent for each of --wrt").conflicts([
        "of",
        "vjp",
        "author",
      ]),
    )
    .addOption(
      new Option("--vjp", "reverse mode: take a weight for each float result").conflicts("of"),
    )
    .option("--author", "use the derivative that the author stored in a jax.export file")
    .addOption(outputOption("the .mlir file to write, or a .refinery bundle"))
    .action(async (file, options) => (await import("./commands/grad.ts")).grad(file, options));

  withEngine(
    withInputs(
      withModel(
        program
          .command("fit")
          .description("fit inputs to measurements, starting from their values"),
      ),
    ),
  )
    .option("--free <list>", "the arguments to fit, or elements such as b[0]", names)
    .option("--observed <file[:key]>", "the measurements: an array, or a table with a header")
    .option(
      "--sigma <number|column|file[:key]|none>",
      "their errors; by default the table's own, and with none the residuals set the scale",
    )
    .option("--of <result>", "the result that was measured")
    .addOption(
      new Option("--minimize <result>", "minimise this negative log-likelihood instead").conflicts([
        "observed",
        "sigma",
        "of",
      ]),
    )
    .option(
      "--bounds <name=min:max>",
      "keep a parameter within these (repeatable)",
      assignments("rate=0:10", interval),
    )
    .option("--max-iterations <count>", "for each search; 2000 by default", positiveNumber)
    .option("--json", "answer in JSON")
    .option(
      "-o, --output <file>",
      "a .npz of the fitted inputs, or a .refinery bundle with the fit",
    )
    .action(async (file, options) => (await import("./commands/fit.ts")).fitFile(file, options));
}
