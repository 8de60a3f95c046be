// Decides which nodes are held in memory. Going from consumers to producers, it follows the very
// indices that each kernel will read, so it knows how often a fused node would be computed.
import type { Index } from "../expr/affine.ts";
import { innermost, type Loop } from "../expr/expr.ts";
import {
  type Block,
  blocksOf,
  bytesOf,
  type Element,
  exprType,
  type Node,
  partsOf,
  type Step,
} from "../graph/node.ts";
import { Kernel } from "../graph/kernel.ts";
import { delayUpdates, excerpts } from "./updates.ts";

/** A loop's length is data, so it is taken to be this. */
const ASSUMED_TRIPS = 16;
/** How much longer work takes without vectors. */
const WITHOUT_LANES = 1.5;
/** Per element, in additions, for an array that stays in cache and one that does not. */
const TRAFFIC = { cached: { write: 2, read: 1 }, uncached: { write: 6, read: 3 } };
const CACHE_BYTES = 1 << 20;
const KERNEL_OVERHEAD = 4;
/** An array of pairs that is this large is computed up to `repeats` times rather than held. */
const PAIRS = { bytes: 64 << 20, growth: 16, repeats: 8 };
/** These keep a kernel quick to compile, and its expressions shallow enough to walk recursively. */
const MAX_KERNEL_COST = 4000;
const MAX_DEPTH = 600;
/** Each thread and each stretch of a kernel works out its scalars anew, so they must be cheap. */
const MAX_SCALAR_COST = 60;

interface Read {
  readonly trial: Trial;
  readonly index: Index;
  /** The cost of the chain from here to the kernel's store. */
  readonly depth: number;
}

/** A kernel that notes what it reads, and looks no further. */
class Trial extends Kernel {
  readonly block: Block;
  readonly #reads: Map<Node, Read[]>;
  cost = 0;
  depth = 0;

  constructor(block: Block, reads: Map<Node, Read[]>) {
    super();
    this.block = block;
    this.#reads = reads;
  }

  protected fetch(node: Node, index: Index): Element {
    const reads = this.#reads.get(node) ?? [];
    this.#reads.set(node, reads);
    reads.push({ trial: this, index, depth: this.depth });
    return partsOf(node.dtype, (part) =>
      this.pool.intern("load", exprType(node.dtype), index, `${node.id} ${part}`),
    );
  }
}

/** Whether it is a long loop, such as a scatter's, that must take its trips one at a time. */
function lacksLanes(loop: Loop | undefined): boolean {
  for (let each = loop; each; each = each.parent) if (!each.ordered) return false;
  return loop !== undefined && loop.trips >= 256;
}

function worthKeeping(node: Node, reads: readonly Read[]): boolean {
  const { cost, size, formula } = node;
  if (reads.some(({ depth }) => depth > MAX_DEPTH)) return true;
  // A view passes its reads on, for its input to decide.
  if (!formula!.cost) return false;
  let [perTrip, inAll, crowded] = [0, 0, false];
  for (const { trial, index } of reads) {
    const loop = innermost(index);
    let trips = loop?.trips ?? 1;
    perTrip += trips;
    for (let block = trial.block; block.depth > node.block.depth; block = block.parent!)
      if (block.repeats) trips *= ASSUMED_TRIPS;
    inAll += trips * (lacksLanes(loop) ? WITHOUT_LANES : 1);
    crowded ||= trial.cost > MAX_KERNEL_COST;
    const looped = trial.statements.some(({ kind }) => kind === "repeat");
    if (!loop && looped && cost > MAX_SCALAR_COST && size <= inAll) return true;
  }
  const bytes = bytesOf(node);
  if (bytes > PAIRS.bytes && size > PAIRS.growth * node.source)
    return perTrip > PAIRS.repeats * size || (crowded && reads.length > PAIRS.repeats ** 2);
  const { write, read } = bytes > CACHE_BYTES ? TRAFFIC.uncached : TRAFFIC.cached;
  return crowded || inAll * (cost - read) > size * (cost + write) + KERNEL_OVERHEAD;
}

export interface Fusion {
  /** The steps that must run. Every other node is fused into its readers, or has none. */
  readonly live: ReadonlySet<Step>;
  /** The nodes that such steps put in memory. */
  readonly kept: ReadonlySet<Node>;
}

export function fuse(root: Block): Fusion {
  const live = new Set<Step>();
  const kept = new Set<Node>();
  const entered = new Set<Block>();
  const reads = new Map<Node, Read[]>();
  /** Wanted whole, by something other than a kernel. */
  const wanted = new Set<Node>();
  const want = (nodes: readonly Node[]): void => nodes.forEach((node) => wanted.add(node));
  const isUsed = (node: Node): boolean => wanted.has(node) || reads.has(node);

  /** Whether the node is held in memory. */
  function settle(node: Node, early: boolean): boolean {
    const own = reads.get(node) ?? [];
    reads.delete(node);
    const formula = node.formula!;
    if (node.stored || early || wanted.has(node) || worthKeeping(node, own)) {
      kept.add(node);
      new Trial(node.block, reads).compute(node);
      return true;
    }
    for (const { trial, index, depth } of own) {
      const length = formula.length ?? formula.cost ?? 0;
      trial.cost += length;
      trial.depth = depth + 1 + length;
      if (!formula.elementwise) formula.at(index, trial);
      else for (const input of formula.inputs) trial.read(input, input.shape.length ? index : []);
    }
    return false;
  }

  function enter(block: Block): void {
    if (entered.has(block)) return;
    entered.add(block);
    want(block.yields);
    if (block.depth > 0) delayUpdates(block);
    const early = block.depth > 0 ? excerpts(block) : undefined;
    for (const step of block.steps.toReversed()) {
      if (step.kind === "node") {
        if (isUsed(step.node) && settle(step.node, early?.has(step.node) ?? false)) live.add(step);
        continue;
      }
      const inner = blocksOf(step).toReversed();
      const effects = step.kind === "host" ? step.effects : inner.some((each) => each.effects);
      if (!effects && !step.outputs.some(isUsed)) continue;
      live.add(step);
      if (step.kind === "procedure") {
        want(step.updates);
        step.write(new Trial(block, reads));
        continue;
      }
      want(step.inputs);
      if (step.kind === "routine") {
        want(step.updates);
        for (const output of step.outputs.filter(isUsed)) kept.add(output);
      }
      if (step.kind === "while") want(step.bounds ?? []);
      inner.forEach(enter);
    }
  }

  enter(root);
  return { live, kept };
}
