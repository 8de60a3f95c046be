import type { Node } from "../graph/node.ts";
import { branchOf, compileBody } from "./body.ts";
import { hasRoomFor, map } from "./elementwise.ts";
import type { Site } from "./site.ts";

/**
 * An `if` or a `case` whose branches are elementwise, as a node. It fuses with what comes before
 * and after, and its kernel branches inside the loop.
 */
export function fusedBranches(site: Site): Node | undefined {
  const {
    graph,
    op,
    operands: [selector],
    types,
  } = site;
  // Each of several results would repeat the work that they share.
  if (types.length !== 1 || !hasRoomFor(graph, types[0].shape)) return undefined;
  const [{ dtype, shape }] = types;
  const bodies = op.regions.map((region) => compileBody(site, region, shape));
  if (!bodies.every((body) => body !== undefined)) return undefined;
  const inputs = [...new Set([selector, ...bodies.flatMap((body) => body.inputs)])];
  if (inputs.every((input) => input.shape.length === 0)) return undefined;
  return map(graph, undefined, dtype, inputs, (...elements) => {
    const [[test]] = elements;
    const reader = { pool: test.pool, read: (node: Node) => elements[inputs.indexOf(node)] };
    return branchOf(
      test,
      bodies.map((body) => body.apply([], reader)[0]),
    );
  });
}
