import type { Analysis, Port } from "@refinery/ir";
import type { Document, Feedback } from "@refinery/workspace";
import { namesakeOf } from "../inputs/names.ts";

export type Ports = Pick<Analysis, "arguments" | "results">;

/** Whether the result could be the argument of the next step, at every size. */
export function canFeed(result: Port, argument: Port): boolean {
  const keys = ({ shape }: Port) => shape.map((dim) => (typeof dim === "number" ? dim : dim.key));
  return (
    !argument.contents &&
    result.dtype === argument.dtype &&
    keys(result).join() === keys(argument).join()
  );
}

/** The wires that the model has both ends of. */
export function fitting(wires: readonly Feedback[], ports: Ports): Feedback[] {
  const [results, args] = [ports.results, ports.arguments].map(
    (list) => new Map(list.map((port) => [port.name, port])),
  );
  return wires.filter((wire) => {
    const [result, argument] = [results.get(wire.result), args.get(wire.argument)];
    return result && argument && canFeed(result, argument);
  });
}

/** An argument that two results are named after gets neither. */
function byName(ports: Ports): Feedback[] {
  const wires = ports.results.flatMap((result) => {
    const argument = ports.arguments[namesakeOf(result, ports.arguments) ?? -1];
    return argument && canFeed(result, argument)
      ? [{ result: result.name, argument: argument.name }]
      : [];
  });
  return wires.filter((wire) => wires.filter((w) => w.argument === wire.argument).length === 1);
}

/** The leading arrays, each to the argument in its place. Only the user can tell if that is right. */
export function inOrder({ arguments: args, results }: Ports): Feedback[] {
  const end = results.findIndex(
    (result, i) => result.shape.length === 0 || !args[i] || !canFeed(result, args[i]),
  );
  return results
    .slice(0, end < 0 ? undefined : end)
    .map((result, i) => ({ result: result.name, argument: args[i].name }));
}

/** The wiring in force: the user's where it still fits the model, else what the names say. */
export function feedbackOf(
  { feedback, wiredInOrder }: Pick<Document, "feedback" | "wiredInOrder">,
  ports: Ports | undefined,
): Feedback[] {
  if (!ports) return [];
  if (feedback) return fitting(feedback, ports);
  const named = byName(ports);
  const isExact = named.some(({ result, argument }) =>
    [argument, `result.${argument}`, `result['${argument}']`].includes(result),
  );
  if (!wiredInOrder || isExact) return named;
  const isFree = (wire: Feedback) =>
    named.every(({ result, argument }) => result !== wire.result && argument !== wire.argument);
  return [...named, ...inOrder(ports).filter(isFree)];
}
