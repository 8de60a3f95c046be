import type { Graph } from "../graph/graph.ts";
import { type Block, blocksOf, inputsOf, type Node } from "../graph/node.ts";

function countReads({ steps }: Block, reads: Map<Node, number>): void {
  for (const step of steps) {
    for (const input of inputsOf(step)) reads.set(input, (reads.get(input) ?? 0) + 1);
    // A callee sees only its parameters.
    if (step.kind !== "call") for (const block of blocksOf(step)) countReads(block, reads);
  }
}

/**
 * The state that a loop from 0 to `end` fills row by row and never reads, as a scan does its outputs.
 * JAX hides the update in a call, so it shows only here, where calls are inlined.
 */
export function filledBy(
  graph: Graph,
  cond: Block,
  body: Block,
  state: readonly Node[],
  counter: Node,
  end: number,
): Node[] {
  const reads = new Map<Node, number>();
  for (const block of [cond, body]) countReads(block, reads);
  return state.filter((array, i) => {
    const [next] = body.yields[i].formula!.inputs;
    const update = graph.rowUpdates.get(next);
    const fills = update?.target === array && update.row === counter && array.shape[0] === end;
    return fills && reads.get(array) === 1 && reads.get(next) === 1;
  });
}
