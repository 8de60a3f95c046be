import type { Builder } from "./builder.ts";
import type { Wire } from "./graph.ts";
import { type GraphProto, isGraph } from "./protobuf.ts";

// WGSL promises nothing of NaN, infinities, overflow, subnormals or the sign of zero, and few digits
// of its functions. It does round sums and products of ordinary numbers correctly. So WebGPU gets
// matrix products alone, and only at a run whose operands are ordinary. Convolutions would qualify,
// but onnxruntime-web's shader is wrong for some, such as one from 9 channels to 12.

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

/** onnxruntime-web takes no longer list of names, and after one it never starts WebGPU again. */
const MAX_LIST = 8192;

/** Two printable characters. A graph that has too many nodes for them passes `MAX_LIST` too. */
const shortName = (index: number) =>
  String.fromCharCode(33 + (Math.floor(index / 94) % 94), 33 + (index % 94));

export interface Placed {
  readonly graph: GraphProto;
  /** The names of the nodes that must stay on the CPU. */
  readonly onCpu: readonly string[];
}

/** Names the nodes that must stay on the CPU, or says why WebGPU is of no use. */
export function place(root: GraphProto): Placed | string {
  const names = new Set<string>();
  let usesGpu = false;
  // A name need only be unique within its own graph.
  const named = (graph: GraphProto): GraphProto => ({
    ...graph,
    nodes: graph.nodes.map(({ name, ...node }, index) => {
      name ??= shortName(index);
      names.add(name);
      const attributes = Object.entries(node.attributes).map(([key, value]) => {
        const isOnGpu = isGraph(value) && value.name.startsWith(ON_GPU);
        usesGpu ||= isOnGpu;
        return [key, isGraph(value) && !isOnGpu ? named(value) : value] as const;
      });
      return { ...node, name, attributes: Object.fromEntries(attributes) };
    }),
  });
  const graph = named(root);
  if (!usesGpu) return "it has no f32 matrix product for WebGPU";
  const onCpu = [...names];
  const isListable = new TextEncoder().encode(onCpu.join("\n")).length <= MAX_LIST;
  return isListable ? { graph, onCpu } : "it has too many other ops to keep them off WebGPU";
}
