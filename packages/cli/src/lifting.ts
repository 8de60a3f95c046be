import { runnerOn } from "@refinery/engines/runner";
import type { Analysis, Diagnostic } from "@refinery/ir";
import type { Edit, Runner } from "@refinery/ir/lift";
import { portIndex } from "@refinery/runner";
import { type EngineOptions, usingEngine } from "./engines.ts";
import { placeOf, say, type Source } from "./report.ts";

// What `lift` and `batch` share.

export function checking(
  options: EngineOptions,
  check: (run: Runner) => Promise<Diagnostic[]>,
): Promise<Diagnostic[]> {
  return usingEngine(options, (engine) => check(runnerOn(engine)));
}

/** On standard error, since standard output may be the module. */
export function tellEdits(source: Source, edits: readonly Edit[], isVerbose = false): void {
  const shown = edits.filter(({ isRoutine }) => isVerbose || !isRoutine);
  for (const { span, what, values, formula, basis, reason } of shown) {
    const doubt = basis === "fitted" ? ", and no export was spare to confirm it" : "";
    say(
      doubt ? "warning" : "note",
      `${what}: ${values} → ${formula} (${basis}: it ${reason}${doubt})`,
      placeOf(source, span),
    );
  }
  if (shown.length < edits.length)
    say(
      "note",
      `${edits.length - shown.length} more edits follow from these. --verbose lists them.`,
    );
}

/** The places of the named arguments, or else of all that are not sizes. */
export function batchedArguments(
  { arguments: ports }: Analysis,
  names?: readonly string[],
): number[] {
  return (
    names?.map((name) => portIndex(ports, name, "argument")) ??
    ports.flatMap(({ contents }, i) => (contents ? [] : [i]))
  );
}
