import type { Builder } from "./builder.ts";
import type { Wire } from "./graph.ts";
import { type GraphProto, isGraph, nameOf } from "./protobuf.ts";

// WGSL promises nothing of NaN, infinities, overflow, subnormals or the sign of zero, and few digits
// of its functions. It does round sums and products of ordinary numbers correctly. So WebGPU gets
// matrix products and convolutions alone, and only at a run whose operands are ordinary.

/** Starts the name of a subgraph that runs on WebGPU. */
const ON_GPU = "webgpu";

/** By Cauchy and Schwarz, no partial sum is larger than the larger sum of squares. */
const MAX_SQUARES = 2 ** 100;
/** The last bit of such a product, and so of any sum of them, is still a normal number. */
const MIN_PRODUCT = 2 ** -78;

/** Whether all sums of products of their elements are zero or normal. False for a NaN. */
function areOrdinary(g: Builder, x: Wire, y: Wire): Wire {
  const over = (op: string, wire: Wire) => g.node(op, [wire], { keepdims: 0 });
  const isBounded = (wire: Wire) => g.lt(over("ReduceSumSquare", wire), MAX_SQUARES);
  const least = (wire: Wire) =>
    g.min(over("ReduceMin", g.add(g.abs(wire), g.cast(g.eq(wire, 0), "f32"))), 1);
  return g.and(g.and(isBounded(x), isBounded(y)), g.le(MIN_PRODUCT, g.mul(least(x), least(y))));
}

/** `build` adds up products of the elements of two f32 tensors. */
export function offloaded(g: Builder, x: Wire, y: Wire, build: () => Wire): Wire {
  if (g.target !== "webgpu") return build();
  const [gpu, else_branch] = [0, 1].map(() => g.subgraph(true, [], () => [build()]));
  const then_branch = { ...gpu, name: `${ON_GPU}_${gpu.name}` };
  return g.nodes("If", [areOrdinary(g, x, y)], ["f32"], { then_branch, else_branch })[0];
}

/** The names of the nodes that must stay on the CPU, and whether there are others. */
export function placement(graph: GraphProto): { onCpu: string[]; usesGpu: boolean } {
  const found = { onCpu: [] as string[], usesGpu: false };
  const visit = ({ name, nodes }: GraphProto): void => {
    if (name.startsWith(ON_GPU) && name !== graph.name) return void (found.usesGpu = true);
    for (const node of nodes) {
      found.onCpu.push(nameOf(node));
      Object.values(node.attributes).filter(isGraph).forEach(visit);
    }
  };
  visit(graph);
  return found;
}
