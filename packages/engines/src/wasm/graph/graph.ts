import {
  contiguous,
  type DType,
  DTYPES,
  elementCount,
  fromValues,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import { Expr, Pool } from "../expr/expr.ts";
import type { Kernel } from "./kernel.ts";
import {
  Block,
  exprType,
  type Formula,
  literal,
  type Node,
  partsOf,
  positions,
  type Reader,
  type Routine,
  type Shape,
} from "./node.ts";

/** Integer arrays up to this size are worked out while compiling: they are indices and counters. */
const MAX_FOLDED = 8;
/** Shared inputs are counted once per path, so a sum of costs means little beyond this. */
const MAX_COST_PER_READ = 400;

export interface NodeType {
  readonly dtype: DType;
  readonly shape: Shape;
}

/** Adds nodes and steps to the block in hand, or to the outermost loop that they do not depend on. */
export class Graph {
  readonly root = new Block(undefined, false);
  block = this.root;
  /** How many nodes it has. */
  size = 0;
  /** The instructions of long element functions that have been written out where they are used. */
  inlined = 0;
  /** Arrays that are `target` with the whole row at `row` replaced. */
  readonly rowUpdates = new Map<Node, { target: Node; row: Node }>();
  readonly #literals = new Map<string, Node>();

  /** A value that something other than a formula puts in memory. */
  held(type: NodeType, block = this.block): Node {
    return this.#make(type, block, undefined, undefined);
  }

  constant(tensor: Tensor): Node {
    const dense = contiguous(tensor);
    const { data, dtype, shape } = dense;
    if (data.length > MAX_FOLDED) return this.#make(dense, this.root, undefined, dense);
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const key = `${dtype} ${shape.join()} ${bytes.join()}`;
    const node = this.#literals.get(key) ?? this.#make(dense, this.root, undefined, dense);
    this.#literals.set(key, node);
    return node;
  }

  zero(dtype: DType): Node {
    return this.constant(zeros(dtype, []));
  }

  node(type: NodeType, formula: Formula): Node {
    const folded = this.#fold(type, formula);
    if (folded) return folded;
    const node = this.#make(type, this.#home(formula.inputs), formula, undefined);
    node.block.steps.push({ kind: "node", node });
    return node;
  }

  /** A node with memory of its own. It costs nothing if `node` is fused into it or ends there. */
  copy(node: Node, block = this.block): Node {
    const formula: Formula = { inputs: [node], at: (index, r) => r.read(node, index) };
    const copy = stored(this.#make(node, block, formula, undefined));
    block.steps.push({ kind: "node", node: copy });
    return copy;
  }

  procedure(
    types: readonly NodeType[],
    inputs: readonly Node[],
    write: (kernel: Kernel, outputs: readonly Node[]) => void,
    updates: readonly Node[] = [],
  ): Node[] {
    const { block, ...arrays } = this.#arrays(types, inputs, updates);
    block.steps.push({ kind: "procedure", ...arrays, write: (k) => write(k, arrays.outputs) });
    return arrays.outputs;
  }

  routine(
    types: readonly NodeType[],
    { inputs, updates, ...rest }: Omit<Routine, "kind" | "outputs">,
  ): Node[] {
    const { block, ...arrays } = this.#arrays(types, inputs, updates);
    block.steps.push({ kind: "routine", ...arrays, ...rest });
    return arrays.outputs;
  }

  #arrays(types: readonly NodeType[], inputs: readonly Node[], updates: readonly Node[]) {
    const block = this.#home([...inputs, ...updates]);
    const outputs = types.map((type) => this.held(type, block));
    return { block, inputs, outputs, updates: updates.map((node) => this.copy(node, block)) };
  }

  /** Fills `block` with what `build` adds, and yields copies of what it returns. */
  within(block: Block, build: () => readonly Node[]): Block {
    const outer = this.block;
    this.block = block;
    block.yields = build().map((node) => this.copy(node));
    this.block = outer;
    outer.effects ||= block.effects;
    return block;
  }

  /** Work leaves loops but not branches, where it might never have been done. */
  #home(inputs: readonly Node[]): Block {
    const depth = inputs.reduce((deepest, input) => Math.max(deepest, input.block.depth), 0);
    let { block } = this;
    while (block.repeats && block.depth > depth) block = block.parent!;
    return block;
  }

  #fold({ dtype, shape }: NodeType, { inputs, at }: Formula): Node | undefined {
    const size = elementCount(shape);
    if (size === 0) return this.constant(zeros(dtype, shape));
    const { kind } = DTYPES[dtype];
    if (size > MAX_FOLDED || kind === "float" || kind === "complex") return undefined;
    if (!inputs.every(({ constant, size: n }) => constant && n <= MAX_FOLDED)) return undefined;
    const values = constantly((r) =>
      positions(shape).map(
        (index) =>
          at(
            index.map((i) => r.pool.index(i)),
            r,
          )[0],
      ),
    );
    return values && this.constant(fromValues(dtype, shape, values));
  }

  #make(
    { dtype, shape }: NodeType,
    block: Block,
    formula: Formula | undefined,
    constant: Tensor | undefined,
  ): Node {
    const size = elementCount(shape);
    const reads = formula?.reads ?? 1;
    let cost = formula ? (formula.cost ?? 0) : size > 1 ? 1 : 0;
    let source = formula ? 0 : size;
    for (const input of new Set(formula?.inputs)) {
      // An input that is read over and over will be stored if it is costly.
      const repeats = (size * reads) / Math.max(input.size, 1);
      const share = input.stored ? Math.min(input.cost, 1) : input.cost;
      cost += repeats > 2 ? Math.min(share, 1) + share / repeats : share;
      source = Math.max(source, input.stored ? input.size : input.source);
    }
    cost = Math.min(cost, MAX_COST_PER_READ) * reads;
    return {
      id: this.size++,
      dtype,
      shape,
      size,
      block,
      formula,
      constant,
      cost,
      source,
      stored: !formula,
    };
  }
}

/** Has a node computed once, into memory. */
export function stored(node: Node): Node {
  node.stored = true;
  return node;
}

/** The values of some expressions, if they read only constants and can be worked out now. */
export function constantly(
  compute: (reader: Reader) => readonly Expr[] | undefined,
): (number | bigint)[] | undefined {
  const pool = new Pool();
  const values = compute({
    pool,
    read: (node, index) =>
      literal(pool, node, index) ??
      partsOf(node.dtype, () => new Expr(pool, "state", exprType(node.dtype), [], undefined)),
  })?.map(({ value }) => value);
  return values?.every((value) => value !== undefined) ? values : undefined;
}
