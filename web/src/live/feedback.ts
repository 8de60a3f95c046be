import type { Port } from "@refinery/ir";
import type { Summary } from "../shapes/worker.ts";
import { type Feedback, labelOf } from "../store/document.ts";

export function sameType(a: Port, b: Port): boolean {
  const keys = ({ shape }: Port) => shape.map((dim) => (typeof dim === "number" ? dim : dim.key));
  return a.dtype === b.dtype && keys(a).join() === keys(b).join();
}

/** Results go to arguments of the same name; failing that, leading arrays go back in order. */
function guess({ arguments: ports, results }: Summary): Feedback[] {
  const named = results.flatMap((result) =>
    ports
      .filter((port) => port.name === labelOf(result.name) && sameType(port, result))
      .map((port) => ({ result: result.name, argument: port.name })),
  );
  if (named.length > 0) return named;
  const end = results.findIndex(
    (result, i) => result.shape.length === 0 || !ports[i] || !sameType(ports[i], result),
  );
  return results
    .slice(0, end < 0 ? undefined : end)
    .map((result, i) => ({ result: result.name, argument: ports[i].name }));
}

/** The wiring in force: the user's where it still fits the model, else a guess. */
export function feedbackOf(
  chosen: readonly Feedback[] | undefined,
  summary: Summary | undefined,
): readonly Feedback[] {
  if (!summary) return [];
  return (chosen ?? guess(summary)).filter((wire) => {
    const result = summary.results.find(({ name }) => name === wire.result);
    const port = summary.arguments.find(({ name }) => name === wire.argument);
    return result && port && !port.contents && sameType(result, port);
  });
}
