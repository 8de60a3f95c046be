// Writes the kernel of each live step, and gives each array a buffer, reusing its input's if it can.
import { visit } from "../expr/expr.ts";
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
import { eachStatement, rootsOf, type Statement } from "../graph/statement.ts";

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

interface Written {
  readonly statements: readonly Statement[];
  /** The arrays from before the step that it needs. */
  readonly uses: ReadonlySet<Node>;
}

export function schedule(root: Block, inputs: readonly Node[]): Schedule {
  const scheduler = new Scheduler(root);
  for (const input of inputs) scheduler.use(input);
  const tasks = scheduler.block(root);
  return { tasks, buffers: scheduler.buffers };
}

/** Whether each element of `input` is read only by the stores that overwrite it. */
function canOverwrite(statements: readonly Statement[], input: Node): boolean {
  let safe = true;
  eachStatement(statements, (statement) => {
    if (statement.kind !== "stores") return;
    const written = new Set(statement.stores.map(({ position }) => position));
    visit(rootsOf([statement]), ({ op, data, args }) => {
      if (op === "load" && data === input && !written.has(args[0])) safe = false;
    });
  });
  return safe;
}

/** Whether the statements only load each element and store it at the same position. */
function onlyCopies(statements: readonly Statement[], input: Node): boolean {
  let copies = true;
  eachStatement(statements, (statement) => {
    for (const { position, value } of statement.kind === "stores" ? statement.stores : [])
      copies &&= value.op === "load" && value.data === input && value.args[0] === position;
  });
  return copies;
}

const kernels = (statements: readonly Statement[]): Task[] =>
  statements.map((statement) => ({ kind: "kernel", statement }));

class Scheduler {
  readonly buffers = new Map<Node, Buffer>();
  readonly #live: ReadonlySet<Step>;
  readonly #kept: ReadonlySet<Node>;
  readonly #written = new Map<Step, Written>();
  readonly #captured = new Map<Block, readonly Node[]>();
  readonly #called = new Map<Callee, readonly Task[]>();
  readonly #made: Buffer[] = [];
  #time = 0;

  constructor(root: Block) {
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

  block(block: Block): Task[] {
    const steps = this.#steps(block);
    const lastUse = new Map<Node, Step | undefined>();
    for (const step of steps) for (const node of this.#write(step).uses) lastUse.set(node, step);
    for (const node of block.yields) lastUse.set(node, undefined);
    const tasks = steps.flatMap((step) => {
      const { uses } = this.#write(step);
      const dying = [...uses].filter(
        (node) => node.block === block && !node.constant && lastUse.get(node) === step,
      );
      this.#time++;
      const made = this.#step(step, dying);
      for (const node of [...uses, ...(step.kind === "node" ? [step.node] : step.outputs)])
        this.use(node);
      return made;
    });
    this.#time++;
    for (const node of block.yields) this.use(node);
    return tasks;
  }

  #steps({ steps }: Block): Step[] {
    return steps.filter((step) => this.#live.has(step));
  }

  /** The arrays from outside a block that it needs. */
  #capturedBy(block: Block): readonly Node[] {
    if (!this.#captured.has(block)) {
      const used = new Set(this.#steps(block).flatMap((step) => [...this.#write(step).uses]));
      this.#captured.set(
        block,
        [...used].filter((node) => node.block.depth < block.depth),
      );
    }
    return this.#captured.get(block)!;
  }

  #write(step: Step): Written {
    let written = this.#written.get(step);
    if (written) return written;
    if (step.kind === "node" || step.kind === "procedure") {
      const kernel = new FusedKernel(this.#kept);
      if (step.kind === "node") kernel.compute(step.node);
      else step.write(kernel);
      const uses = new Set(step.kind === "node" ? [] : step.updates);
      visit(rootsOf(kernel.statements), ({ op, data }) => op === "load" && uses.add(data as Node));
      if (step.kind === "procedure") for (const output of step.outputs) uses.delete(output);
      written = { statements: kernel.statements, uses };
    } else if (step.kind === "routine") {
      written = { statements: [], uses: new Set([...step.inputs, ...step.updates]) };
    } else {
      const outer = blocksOf(step).flatMap((block) => this.#capturedBy(block));
      if (step.kind === "while" && step.bounds) outer.push(step.bounds[1]);
      written = { statements: [], uses: new Set([...step.inputs, ...outer]) };
    }
    this.#written.set(step, written);
    return written;
  }

  #step(step: Step, dying: readonly Node[]): Task[] {
    const { statements } = this.#write(step);
    switch (step.kind) {
      case "node": {
        const { node } = step;
        // A branch's result has its buffer already.
        const donor = (this.buffers.has(node) ? [] : dying).find(
          (input) =>
            input.dtype === node.dtype &&
            input.size === node.size &&
            canOverwrite(statements, input),
        );
        if (!donor) return kernels(statements);
        this.buffers.set(node, this.use(donor));
        return onlyCopies(statements, donor) ? [] : kernels(statements);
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
        return [this.#case(step)];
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

  #case({ inputs: [selector], outputs, branches }: Case): Task {
    const homes = outputs.map((output) => this.use(output));
    return {
      kind: "case",
      selector,
      branches: branches.map((branch) => {
        branch.yields.forEach((node, i) => this.buffers.set(node, homes[i]));
        return this.block(branch);
      }),
    };
  }
}
