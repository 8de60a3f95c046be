import { fail, type Func, functionOf } from "@refinery/ir";
import {
  contiguous,
  copyInto,
  DTYPES,
  formatBytes,
  fromStorage,
  isComplex,
  isContiguous,
  type Tensor,
} from "@refinery/tensor";
import type { Work } from "../../interpreter/kernel.ts";
import type { Compiled } from "../compile.ts";
import type { SharedKernel } from "../emit/control.ts";
import type { Host, Node } from "../graph/node.ts";
import { type Exports, instantiate } from "./imports.ts";
import type { Team } from "./team.ts";

/** Runs an op that was not compiled. Only a module that has one needs it. */
export type Interpret = (func: Func, operands: Tensor[]) => Work<Tensor[]>;

/** The work that a thread does between two chances to cancel, which is about a millisecond's. */
const ROUND_WORK = 10_000_000;

function allocate({ memory: { pages, shared }, layout }: Compiled): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages, shared });
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return fail(
      "out-of-memory",
      `This run needs ${formatBytes(layout.bytes)} of memory, which is not free. ` +
        "Choose smaller sizes, or run it on the xla engine through the bridge.",
    );
  }
}

/** Compiled code with a memory of its own. It does one run at a time. */
export class Instance {
  readonly compiled: Compiled;
  readonly memory: WebAssembly.Memory;
  readonly exports: Exports;
  readonly #interpret: Interpret | undefined;
  readonly #team: Team | undefined;
  readonly #words: Uint32Array;
  readonly #hosted = new Map<Host, Func>();
  /** How far the kernel in hand has got, if it is a long one. */
  #kernelFraction: number | undefined;

  static async create(
    compiled: Compiled,
    interpret: Interpret | undefined,
    team?: Team,
  ): Promise<Instance> {
    const memory = allocate(compiled);
    const exports = await instantiate(compiled.module, memory, (trips, id) =>
      instance.#share(id, 0, trips, 1),
    );
    const instance: Instance = new Instance(compiled, memory, exports, interpret, team);
    return instance;
  }

  private constructor(
    compiled: Compiled,
    memory: WebAssembly.Memory,
    exports: Exports,
    interpret: Interpret | undefined,
    team: Team | undefined,
  ) {
    this.compiled = compiled;
    this.memory = memory;
    this.exports = exports;
    this.#interpret = interpret;
    this.#team = compiled.memory.shared ? team : undefined;
    this.#words = new Uint32Array(memory.buffer);
    for (const node of compiled.buffers.keys()) if (node.constant) this.#put(node, node.constant);
  }

  /** Gives a function for each result, which copies it out until the next run overwrites it. */
  *run(inputs: readonly Tensor[]): Work<(() => Tensor)[]> {
    const { layout, buffers, requests, results } = this.compiled;
    this.#words.fill(0, layout.wordsAt / 4, layout.bytes / 4);
    for (const { pointer, address } of buffers.values())
      if (pointer !== undefined) this.#words[pointer / 4] = address;
    this.compiled.inputs.forEach((node, i) => this.#put(node, inputs[i]));
    for (let id; (id = this.exports.run()) !== 0; yield) {
      const request = requests[id - 1];
      if (request.kind === "kernel") yield* this.#kernel(id, request);
      else if (request.kind === "host") yield* this.#host(request);
    }
    return results.map((node) => () => this.#take(node));
  }

  /** From 0 to 1: of the outermost loop that is running, or else of the kernel. */
  progress(): number | undefined {
    const { loops, loopWord } = this.compiled;
    const position = this.#words[loopWord / 4];
    if (position === 0) return loops.length === 0 ? this.#kernelFraction : undefined;
    const bounds = loops[position - 1].step.bounds?.map((node) => Number(this.#slots(node)[0]));
    const fraction = bounds && Math.min(Math.max(bounds[0] / bounds[1], 0), 1);
    return fraction === undefined ? undefined : (position - 1 + (fraction || 0)) / loops.length;
  }

  #slots(node: Node): Tensor["data"] {
    const { storage, lanes } = DTYPES[node.dtype];
    const { pointer, address } = this.compiled.buffers.get(node)!;
    const start = pointer === undefined ? address : this.#words[pointer / 4];
    return new storage(this.memory.buffer, start, node.size * lanes);
  }

  /** A typed array's `slice` never shares memory, even where the original does. */
  #take(node: Node): Tensor {
    const { dtype, shape, size } = node;
    const slots = this.#slots(node);
    const data = slots.slice();
    if (isComplex(dtype)) {
      for (let i = 0; i < size; i++) {
        data[2 * i] = slots[i];
        data[2 * i + 1] = slots[size + i];
      }
    }
    return fromStorage(dtype, shape, data);
  }

  #put(node: Node, tensor: Tensor): void {
    const { dtype, shape, size } = node;
    const slots = this.#slots(node) as Float64Array;
    if (!isContiguous(tensor) && !isComplex(dtype))
      return copyInto(fromStorage(dtype, shape, slots), tensor);
    const data = contiguous(tensor).data as Float64Array;
    if (!isComplex(dtype)) return slots.set(data);
    for (let i = 0; i < size; i++) {
      slots[i] = data[2 * i];
      slots[size + i] = data[2 * i + 1];
    }
  }

  *#kernel(id: number, { trips, lanes, work }: SharedKernel): Work<void> {
    const threads = this.#team?.size ?? 1;
    const groups = Math.ceil(trips / lanes);
    const rounds = Math.ceil(work / (ROUND_WORK * threads));
    const length = lanes * Math.max(Math.ceil(groups / rounds), threads);
    for (let from = 0; from < trips; from += length) {
      if (from > 0) {
        this.#kernelFraction = this.compiled.requests.length === 2 ? from / trips : undefined;
        yield;
      }
      this.#share(id, from, Math.min(from + length, trips), lanes);
    }
  }

  #share(id: number, from: number, to: number, lanes: number): void {
    if (this.#team) this.#team.share(this, id, from, to, lanes);
    else this.exports[id](from, to);
  }

  *#host(host: Host): Work<void> {
    const func = this.#hosted.get(host) ?? functionOf(host.values, [host.op]);
    this.#hosted.set(host, func);
    const operands = host.inputs.map((node) => this.#take(node));
    const results = yield* this.#interpret!(func, operands);
    host.outputs.forEach((node, i) => this.#put(node, results[i]));
  }
}
