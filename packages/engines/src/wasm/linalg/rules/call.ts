// Puts traced functions into the graph: lays out their arrays, and runs them over a batch.
import { type DType, elementCount, isComplex, realPart } from "@refinery/tensor";
import type { Graph, NodeType } from "../../graph/graph.ts";
import {
  bytesOf,
  type Linker,
  type Node,
  range,
  type Routine,
  type Shape,
} from "../../graph/node.ts";
import { PACKED } from "../dense/product.ts";
import { type Problem, transpose } from "./problem.ts";
import { forEach } from "../trace/control.ts";
import { entryPoint, sharedLoop, useScratch } from "../trace/function.ts";
import { Matrix, type Stored } from "../trace/memory.ts";
import { emitted, int, real, type Value } from "../trace/value.ts";

/** Threads divide a batch of matrices with less work than this each, and otherwise each matrix. */
const MAX_BATCHED_WORK = 4_000_000;
/** The batch is cut into so many shares, each with scratch memory of its own. */
const SHARES = 16;
const MIN_WORK_PER_SHARE = 20_000;
/** For aligning each piece of scratch memory. */
const SLACK_BYTES = 4096;

/** An array of matrices, vectors or numbers, one for each element of the batch. */
export interface Slot {
  readonly dtype: DType;
  readonly core: Shape;
  /** Whether a matrix's rows lie side by side, as in the engine, or its columns. */
  readonly byRows: boolean;
}

export interface Arrays {
  (slot: Slot): Matrix;
  /** Undefined if nobody reads it. */
  ifRead(slot: Slot | undefined): Matrix | undefined;
}

export interface Needs {
  /** Multiplications per element of the batch, roughly. */
  readonly work: number;
  /** Entries of scratch memory, of the first array's type, beyond what a product packs. */
  readonly scratch?: number;
}

const isTurned = ({ core, byRows }: Slot): boolean => core.length === 2 && !byRows;

/** Real numbers, with each line of a complex matrix as its real and then its imaginary parts. */
function storedType(batch: Shape, slot: Slot): NodeType {
  const shape = [...batch, ...(isTurned(slot) ? slot.core.toReversed() : slot.core)];
  if (!isComplex(slot.dtype)) return { dtype: slot.dtype, shape };
  return { dtype: realPart(slot.dtype), shape: shape.toSpliced(-1, 0, 2) };
}

function pack(graph: Graph, batch: Shape, slot: Slot, node: Node): Node {
  const lines = isTurned(slot) ? transpose(graph, node) : node;
  if (!isComplex(slot.dtype)) return lines;
  return graph.node(storedType(batch, slot), {
    inputs: [lines],
    at(index, r) {
      const [re, im] = r.read(lines, index.toSpliced(-2, 1));
      return [index.at(-2)!.eq(0).select(re, im)];
    },
  });
}

function unpack(graph: Graph, slot: Slot, stored: Node): Node {
  const lines = !isComplex(slot.dtype)
    ? stored
    : graph.node(
        { dtype: slot.dtype, shape: stored.shape.toSpliced(-2, 1) },
        {
          inputs: [stored],
          at: (index, r) =>
            [0, 1].map((part) => r.read(stored, index.toSpliced(-1, 0, r.pool.index(part)))[0]),
        },
      );
  return isTurned(slot) ? transpose(graph, lines) : lines;
}

function matrixAt(slot: Slot, address: Value): Matrix {
  const [rows = 1, cols = 1] = slot.core;
  const field = { type: realPart(slot.dtype) as Stored, complex: isComplex(slot.dtype) };
  if (!slot.byRows) return Matrix.at(field, address, rows, cols);
  return Matrix.at(field, address, cols, rows).transpose();
}

/** Of one of an array's equal parts. */
function addressOf(linker: Linker, node: Node, part: Value, parts: number): Value {
  const start = emitted("i32", [], (code) => linker.address(code, node));
  return start.add(part.mul(bytesOf(node) / parts));
}

/** Declare the arrays, `run`, and then take each `result`. */
export class Call {
  readonly #graph: Graph;
  readonly #batch: Shape;
  readonly #inputs = new Map<Slot, Node>();
  readonly #updates = new Map<Slot, Node>();
  readonly #outputs: Slot[] = [];
  readonly #results = new Map<Slot, Node>();

  constructor({ graph, batch }: Problem) {
    this.#graph = graph;
    this.#batch = batch;
  }

  /** An operand that is only read. */
  input(node: Node, byRows = false): Slot {
    return this.#given(this.#inputs, node, byRows);
  }

  /** An operand that becomes a result. */
  update(node: Node, byRows = false): Slot {
    return this.#given(this.#updates, node, byRows);
  }

  output(dtype: DType, ...core: number[]): Slot {
    this.#outputs.push({ dtype, core, byRows: false });
    return this.#outputs.at(-1)!;
  }

  result(slot: Slot): Node {
    return unpack(this.#graph, slot, this.#results.get(slot)!);
  }

  /** `body` is traced for one element of the batch. What it returns is the `info` given back. */
  run(needs: Needs, body: (arrays: Arrays) => Value | void): Node {
    return this.runTogether(1, needs, ([arrays]) => [body(arrays) ?? int(0)]);
  }

  /** The same for several elements at once. At the batch's end, the last is repeated. */
  runTogether(size: number, needs: Needs, body: (group: Arrays[]) => Value[]): Node {
    const info = this.output("i32");
    const written = [...this.#updates.keys(), ...this.#outputs];
    const count = elementCount(this.#batch);
    const work = count * needs.work;
    const worthwhile = Math.min(count, SHARES, Math.ceil(work / MIN_WORK_PER_SHARE));
    const shares = needs.work > MAX_BATCHED_WORK ? 1 : worthwhile;
    const length = size * Math.ceil(count / shares / size);
    const bytes = this.#scratchBytes(needs.scratch ?? 0);

    const link: Routine["link"] = (linker, outputs, read) => {
      const nodes = new Map([...this.#inputs, ...written.map((s, i) => [s, outputs[i]] as const)]);
      function arraysOf(element: Value): Arrays {
        const matrix = (slot: Slot): Matrix =>
          matrixAt(slot, addressOf(linker, nodes.get(slot)!, element, count));
        const ifRead = (slot?: Slot) =>
          slot && read.has(nodes.get(slot)!) ? matrix(slot) : undefined;
        return Object.assign(matrix, { ifRead });
      }
      function runShare(share: Value): void {
        const runGroup = (first: Value): void => {
          useScratch(addressOf(linker, outputs.at(-1)!, share, shares), bytes);
          const group = range(size).map((i) => arraysOf(first.add(i).min(count - 1)));
          body(group).forEach((status, i) => group[i](info).list().set(0, status));
        };
        const start = share.mul(length);
        forEach(start, start.add(length).min(count), runGroup, size);
      }
      return entryPoint(linker, () =>
        shares > 1 ? sharedLoop(runShare)(int(shares), real(work)) : runShare(int(0)),
      );
    };
    const types = written.map((slot) => storedType(this.#batch, slot));
    const outputs = this.#graph.routine([...types, { dtype: "f64", shape: [shares, bytes / 8] }], {
      inputs: [...this.#inputs.values()],
      updates: [...this.#updates.values()],
      work,
      link,
    });
    written.forEach((slot, i) => this.#results.set(slot, outputs[i]));
    return this.result(info);
  }

  #given(into: Map<Slot, Node>, node: Node, byRows: boolean): Slot {
    const slot = { dtype: node.dtype, core: node.shape.slice(this.#batch.length), byRows };
    into.set(slot, pack(this.#graph, this.#batch, slot, node));
    return slot;
  }

  #scratchBytes(entries: number): number {
    const slots = [...this.#inputs.keys(), ...this.#updates.keys(), ...this.#outputs];
    const longest = Math.max(...slots.flatMap(({ core }) => core));
    const packed = Math.min(longest + 8, PACKED.rows) * Math.min(longest, PACKED.depth);
    const sizes = slots.map(({ dtype }) => bytesOf({ dtype, size: 1 }));
    const bytes = entries * sizes[0] + packed * Math.max(...sizes);
    return 8 * Math.ceil(bytes / 8) + SLACK_BYTES;
  }
}
