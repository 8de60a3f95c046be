// What lets an array be updated in place, where a loop would otherwise copy all of it on every trip.
import { type Block, inputsOf, type Node, type Step } from "../graph/node.ts";

/**
 * Small parts of an array that a step of the block updates. Taken out beforehand, they leave the
 * update free to work in place.
 */
export function excerpts({ steps }: Block): Set<Node> {
  const sizes = new Map<Node, number>();
  for (const step of steps) {
    if (step.kind !== "procedure") continue;
    for (const { formula, size } of step.updates) sizes.set(formula!.inputs[0], size);
  }
  const found = new Set<Node>();
  for (const step of sizes.size > 0 ? steps : []) {
    if (step.kind !== "node") continue;
    const { node } = step;
    const whole = node.formula!.inputs.reduce((n, input) => Math.max(n, sizes.get(input) ?? 0), 0);
    if (4 * node.size <= whole) found.add(node);
    else if (whole > 0) sizes.set(node, whole);
  }
  return found;
}

/** Moves an update, and all that follows from it, behind the steps that still read the old array. */
export function delayUpdates({ steps, yields }: Block): void {
  const lastReader = new Map<Node, Step>();
  const copies = new Set<Node>();
  for (const step of steps) {
    for (const input of inputsOf(step)) lastReader.set(input, step);
    if (step.kind === "procedure") for (const copy of step.updates) copies.add(copy);
  }
  const [ordered, delayed]: Step[][] = [[], []];
  const late = new Set<Node>();
  for (const step of steps) {
    const inputs = inputsOf(step);
    const isEarly =
      step.kind === "node" && copies.has(step.node) && lastReader.get(inputs[0]) !== step;
    if (step.kind !== "node" && step.kind !== "procedure") {
      // It may have effects, or use values that are not among its inputs.
      for (const each of [...delayed.splice(0), step]) ordered.push(each);
      late.clear();
    } else if (isEarly || inputs.some((input) => late.has(input))) {
      delayed.push(step);
      for (const node of step.kind === "node" ? [step.node] : step.outputs) late.add(node);
    } else ordered.push(step);
  }
  // An array that is given back goes last, when nothing reads it any more, so that its copy vanishes.
  const given = new Set(yields.filter(({ formula }) => formula && !formula.inputs[0].formula));
  const rank = (step: Step): number => Number(step.kind === "node" && given.has(step.node));
  [...ordered, ...delayed]
    .sort((a, b) => rank(a) - rank(b))
    .forEach((step, i) => (steps[i] = step));
}
