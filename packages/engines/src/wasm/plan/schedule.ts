// Writes the kernel of each live step, and gives each array a buffer, reusing its input's if it can.
import {
  type Block,
  blocksOf,
  bytesOf,
  type Call,
  type Callee,
  type Case,
  type Host,
  type Node,
  positions,
  type Routine,
  type Step,
  type While,
} from "../graph/node.ts";
import { fuse } from "./fusion.ts";
import { FusedKernel } from "./fused.ts";
import { Buffer } from "./memory.ts";
import { type Estimate, joinSiblings, type Unit } from "./siblings.ts";
import { onlyCopies, readsInPlace, written } from "./written.ts";
import type { Statement } from "../graph/statement.ts";

/** Loop state of up to this many elements is copied at the end of a trip. More is swapped. */
export const MAX_COPIED = 16;

export interface WhileTask {
  readonly kind: "while";
  readonly step: While;
  readonly cond: readonly Task[];
  readonly body: readonly Task[];
}

export interface CaseTask {
  readonly kind: "case";
  readonly selector: Node;
  readonly branches: readonly (readonly Task[])[];
}

export type Task =
  | { readonly kind: "kernel"; readonly statement: Statement }
  /** Each buffer takes the address that the next one had, and the last that of the first. */
  | { readonly kind: "rotate"; readonly buffers: readonly Buffer[] }
  | { readonly kind: "routine"; readonly step: Routine; readonly read: ReadonlySet<Node> }
  | { readonly kind: "copy"; readonly to: Node; readonly from: Node }
  | { readonly kind: "call"; readonly body: readonly Task[] }
  | Host
  | WhileTask
  | CaseTask;

export interface Schedule {
  readonly tasks: readonly Task[];
  readonly buffers: ReadonlyMap<Node, Buffer>;
}

export function schedule(root: Block, inputs: readonly Node[], estimate: Estimate): Schedule {
  const scheduler = new Scheduler(root, estimate);
  for (const input of inputs) scheduler.use(input);
  const tasks = scheduler.block(root);
  return { tasks, buffers: scheduler.buffers };
}

const kernels = (statements: readonly Statement[]): Task[] =>
  statements.map((statement) => ({ kind: "kernel", statement }));

class Scheduler {
  readonly buffers = new Map<Node, Buffer>();
  readonly #live: ReadonlySet<Step>;
  readonly #kept: ReadonlySet<Node>;
  readonly #estimate: Estimate;
  readonly #units = new Map<Block, readonly Unit[]>();
  readonly #captured = new Map<Block, readonly Node[]>();
  readonly #called = new Map<Callee, readonly Task[]>();
  readonly #made: Buffer[] = [];
  #time = 0;

  constructor(root: Block, estimate: Estimate) {
    this.#estimate = estimate;
    ({ live: this.#live, kept: this.#kept } = fuse(root));
  }

  use(node: Node): Buffer {
    let buffer = this.buffers.get(node);
    if (!buffer) {
      this.buffers.set(node, (buffer = new Buffer(bytesOf(node), node.constant)));
      this.#made.push(buffer);
    }
    buffer.use(this.#time);
    return buffer;
  }

  /** It may overwrite the arrays of `inherited`, as it may its own. */
  block(block: Block, inherited: readonly Node[] = []): Task[] {
    const units = this.#unitsOf(block);
    const lastUse = new Map<Node, Unit | undefined>();
    for (const unit of units) for (const node of unit.uses) lastUse.set(node, unit);
    for (const node of block.yields) lastUse.set(node, undefined);
    const tasks = units.flatMap((unit) => {
      const dying = [...unit.uses].filter(
        (node) =>
          (node.block === block || inherited.includes(node)) &&
          !node.constant &&
          lastUse.get(node) === unit,
      );
      this.#time++;
      const made = this.#tasks(unit, new Set(dying));
      for (const node of [...unit.uses, ...unit.step.outputs]) this.use(node);
      return made;
    });
    this.#time++;
    for (const node of block.yields) this.use(node);
    return tasks;
  }

  #unitsOf(block: Block): readonly Unit[] {
    if (!this.#units.has(block)) {
      const units = block.steps
        .filter((step) => this.#live.has(step))
        .map((step) => this.#write(step));
      this.#units.set(block, joinSiblings(units, block.yields, this.#kept, this.#estimate));
    }
    return this.#units.get(block)!;
  }

  /** The arrays from outside a block that it needs. */
  #capturedBy(block: Block): readonly Node[] {
    if (!this.#captured.has(block)) {
      const used = new Set(this.#unitsOf(block).flatMap(({ uses }) => [...uses]));
      this.#captured.set(
        block,
        [...used].filter((node) => node.block.depth < block.depth),
      );
    }
    return this.#captured.get(block)!;
  }

  #write(step: Step): Unit {
    const kernel = new FusedKernel(this.#kept);
    if (step.kind === "node") {
      kernel.compute(step.node);
      return { ...written(kernel.statements), step: { kind: "siblings", outputs: [step.node] } };
    }
    if (step.kind === "procedure") {
      step.write(kernel);
      const found = written(kernel.statements, step.updates);
      for (const output of step.outputs) found.uses.delete(output);
      return { ...found, step };
    }
    const used = [...step.inputs, ...blocksOf(step).flatMap((block) => this.#capturedBy(block))];
    if (step.kind === "routine") used.push(...step.updates);
    if (step.kind === "while" && step.bounds) used.push(step.bounds[1]);
    return { ...written([], used), step };
  }

  #tasks({ step, statements }: Unit, dying: Set<Node>): Task[] {
    switch (step.kind) {
      case "siblings": {
        let donor: Node | undefined;
        for (const node of step.outputs) {
          // A branch's result has its buffer already.
          if (this.buffers.has(node)) continue;
          donor = [...dying].find(
            (input) =>
              input.dtype === node.dtype &&
              input.size === node.size &&
              readsInPlace(statements, input),
          );
          if (donor && dying.delete(donor)) this.buffers.set(node, this.use(donor));
        }
        const vanishes = donor && step.outputs.length === 1 && onlyCopies(statements, donor);
        return vanishes ? [] : kernels(statements);
      }
      case "procedure":
      case "routine":
        step.updates.forEach((node, i) => this.buffers.set(step.outputs[i], this.use(node)));
        if (step.kind === "procedure") return kernels(statements);
        return [{ kind: "routine", step, read: this.#kept }];
      case "host":
        return [step];
      case "while":
        return [this.#while(step)];
      case "case":
        return [this.#case(step, dying)];
      case "call":
        return this.#call(step);
    }
  }

  #call({ inputs, outputs, callee }: Call): Task[] {
    const { parameters, body } = callee;
    if (!this.#called.has(callee)) {
      const before = this.#made.length;
      for (const parameter of parameters) this.use(parameter);
      this.#called.set(callee, this.block(body));
      // Any later step may call it again.
      for (const buffer of this.#made.splice(before)) buffer.use(Infinity);
    }
    const copies = (to: readonly Node[], from: readonly Node[]): Task[] =>
      to.map((node, i) => ({ kind: "copy", to: node, from: from[i] }));
    const call: Task = { kind: "call", body: this.#called.get(callee)! };
    return [...copies(parameters, inputs), call, ...copies(outputs, body.yields)];
  }

  #while(step: While): Task {
    const { inputs, state, outputs } = step;
    const homes = inputs.map((input) => this.use(input));
    for (const nodes of [state, outputs])
      nodes.forEach((node, i) => this.buffers.set(node, homes[i]));
    const [cond, body] = [this.block(step.cond), this.block(step.body)];

    const copies = new FusedKernel(this.#kept);
    const sources = new Map<Buffer, Buffer>();
    step.body.yields.forEach((node, i) => {
      if (this.use(node) === homes[i]) return;
      if (node.size > MAX_COPIED) return void sources.set(homes[i], this.use(node));
      for (const at of positions(node.shape)) {
        const index = at.map((each) => copies.pool.index(each));
        copies.store(state[i], index, copies.read(node, index));
      }
    });
    body.push(...kernels(copies.statements));
    // Open chains are followed from their heads first; what is left are cycles.
    const taken = new Set(sources.values());
    for (const head of [...homes.filter((home) => !taken.has(home)), ...homes]) {
      const buffers = [head];
      for (let next; (next = sources.get(buffers.at(-1)!));) {
        sources.delete(buffers.at(-1)!);
        if (next === head) break;
        head.trade(next);
        buffers.push(next);
      }
      if (buffers.length > 1) body.push({ kind: "rotate", buffers });
    }
    return { kind: "while", step, cond, body };
  }

  /** The array from outside a block that a value is, after copies and updates in place. */
  #origin(value: Node, block: Block): Node | undefined {
    let node: Node | undefined = value;
    for (const { step, statements, uses } of this.#unitsOf(block).toReversed()) {
      const i: number = node ? step.outputs.indexOf(node) : -1;
      if (i < 0) continue;
      const [first] = uses;
      if (step.kind === "siblings") node = onlyCopies(statements, first) ? first : undefined;
      else if (step.kind === "case") node = this.#commonOrigin(step, i);
      else if (step.kind === "while") node = step.inputs[i];
      else node = step.kind === "procedure" ? step.updates[i] : undefined;
    }
    return node;
  }

  #commonOrigin({ branches }: Case, result: number): Node | undefined {
    const origins = new Set(branches.map((branch) => this.#origin(branch.yields[result], branch)));
    return origins.size === 1 ? [...origins][0] : undefined;
  }

  /** An array that every branch passes on or updates stays where it is, if nothing else needs it. */
  #case(step: Case, dying: Set<Node>): Task {
    const {
      inputs: [selector],
      outputs,
      branches,
    } = step;
    const origins = outputs.map((output, i) => {
      const origin = output.size > MAX_COPIED ? this.#commonOrigin(step, i) : undefined;
      const fits = origin?.size === output.size && origin.dtype === output.dtype;
      if (!fits || !dying.delete(origin)) return undefined;
      this.buffers.set(output, this.use(origin));
      return origin;
    });
    const homes = outputs.map((output) => this.use(output));
    const tasksOf = (branch: Block): Task[] => {
      branch.yields.forEach((node, i) => origins[i] ?? this.buffers.set(node, homes[i]));
      const tasks = this.block(
        branch,
        origins.filter((origin) => origin !== undefined),
      );
      branch.yields.forEach((from, i) => {
        if (this.use(from) !== homes[i]) tasks.push({ kind: "copy", to: outputs[i], from });
      });
      return tasks;
    };
    return { kind: "case", selector, branches: branches.map(tasksOf) };
  }
}
