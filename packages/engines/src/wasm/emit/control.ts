// The functions that run tasks in order. Each can return in the middle with a request for the
// host, and goes on from there when it is called again.
import { LIMITS } from "@refinery/ir";
import { DTYPES } from "@refinery/tensor";
import type { Code } from "../binary/code.ts";
import { type WasmFunction, WasmModule } from "../binary/module.ts";
import {
  bytesOf,
  exprType,
  type Host,
  type Linker,
  type Node,
  range,
  type Routine,
} from "../graph/node.ts";
import type { Buffer, Layout } from "../plan/memory.ts";
import { type CaseTask, MAX_COPIED, type Task, type WhileTask } from "../plan/schedule.ts";
import type { Statement } from "../graph/statement.ts";
import { HOST_IMPORTS } from "../expr/host.ts";
import { linkerFor, SHARE } from "./linker.ts";
import { loadInstruction, slotBytes, storeInstruction } from "./access.ts";
import { emitStatement, type Stretch } from "./loops.ts";
import { scalarType, Scope, type Target } from "./scope.ts";
import { Survey } from "./survey.ts";

/** A kernel with more work than this is run by the host, in stretches that threads can share. */
const MIN_SHARED_WORK = 200_000;
/** A loop whose kernels have no more expressions than this is one function. */
const MAX_INLINED = 2500;
/** In a module of many expressions, short loops that run once are not worth writing in lanes too. */
const PLAIN = { after: 10_000, trips: 64 };
/** The work that loops do before they pause, which is about a millisecond's. */
const FUEL = 5_000_000;

/** A kernel that is exported under the number of its request, to be called with a range of trips. */
export interface SharedKernel {
  readonly kind: "kernel";
  readonly trips: number;
  /** A range must start at a multiple of this. */
  readonly lanes: number;
  readonly work: number;
}

/** `run` returns 0 at the end, and otherwise 1 + the position of what it asks the host for. */
export type Request = { readonly kind: "pause" } | SharedKernel | Host;
const PAUSE = 1;

export interface Emitted {
  readonly module: WasmModule;
  readonly requests: readonly Request[];
  /** The outermost loops, and the word that holds 1 + the position of the one that is running. */
  readonly loops: readonly WhileTask[];
  readonly loopWord: number;
}

export function emit(
  tasks: readonly Task[],
  buffers: ReadonlyMap<Node, Buffer>,
  layout: Layout,
  relaxed: boolean,
): Emitted {
  const emitter = new Emitter(buffers, layout, relaxed);
  const { module, requests, fuel, loopWord, loops } = emitter;
  const main = emitter.sequence(tasks, true);
  const run = module.function([], ["i32"]);
  run.code.i32(FUEL).with("global.set", fuel).with("call", main);
  run.exportName = "run";
  return { module, requests, loops, loopWord };
}

const loadWord = (code: Code, address: number): Code => code.i32(0).memory("i32.load", address);

function setWord(code: Code, address: number, value: number): Code {
  return code.i32(0).i32(value).memory("i32.store", address);
}

function flatten(tasks: readonly Task[]): Task[] {
  return tasks.flatMap((task) => (task.kind === "case" ? task.branches.flatMap(flatten) : [task]));
}

function routinesIn(tasks: readonly Task[]): Routine[] {
  return flatten(tasks).flatMap((task) => (task.kind === "routine" ? [task.step] : []));
}

class Emitter {
  readonly module: WasmModule;
  readonly requests: Request[] = [{ kind: "pause" }];
  readonly loops: WhileTask[] = [];
  readonly fuel: number;
  readonly loopWord: number;
  readonly #buffers: ReadonlyMap<Node, Buffer>;
  readonly #layout: Layout;
  readonly #linker: Linker;
  readonly #surveys = new Map<Statement, Survey>();
  readonly #runOnce = new Set<Statement>();
  /** The expressions of all kernels so far. */
  #size = 0;
  readonly #callees = new Map<readonly Task[], number>();

  constructor(buffers: ReadonlyMap<Node, Buffer>, layout: Layout, relaxed: boolean) {
    this.module = new WasmModule([...HOST_IMPORTS, SHARE], relaxed);
    this.fuel = this.module.global();
    this.#buffers = buffers;
    this.#layout = layout;
    this.loopWord = layout.word();
    this.#linker = linkerFor(this.module, buffers, layout, () =>
      this.requests.push({ kind: "kernel", trips: 0, lanes: 1, work: 0 }),
    );
  }

  /** A function that runs the tasks. A word of its own remembers which of them made a request. */
  sequence(tasks: readonly Task[], outermost = false): number {
    const fn = this.module.function([], ["i32"]);
    const { code } = fn;
    const word = this.#layout.word();
    const [resumeAt, request] = [fn.local("i32"), fn.local("i32")];
    loadWord(code, word).set(resumeAt);
    let point = 1;
    const unlessPast = (at: number): Code => code.get(resumeAt).i32(at).op("i32.lt_u").open("if");
    unlessPast(point);
    for (const task of tasks) {
      if (outermost && task.kind === "kernel") this.#runOnce.add(task.statement);
      if (this.#isBrief(task)) {
        this.#brief(this.#target(fn), task, false);
        continue;
      }
      if (task.kind === "while" || task.kind === "case" || task.kind === "call") {
        if (outermost && task.kind === "while") setWord(code, this.loopWord, this.loops.push(task));
        code.end();
        unlessPast(point + 1);
        code.with(
          "call",
          task.kind === "call"
            ? this.#callee(task.body)
            : task.kind === "while"
              ? this.#while(task)
              : this.#case(task),
        );
        setWord(code.tee(request).open("if"), word, point).get(request).op("return").end();
        if (outermost) setWord(code, this.loopWord, 0);
      } else {
        setWord(code, word, point).i32(this.#request(task)).op("return");
      }
      code.end();
      unlessPast(++point);
    }
    setWord(code.end(), word, 0).i32(0);
    return fn.index;
  }

  #target(fn: WasmFunction, slots: Target["slots"] = new Map()): Target {
    return { module: this.module, fn, buffers: this.#buffers, slots };
  }

  #survey(statement: Statement): Survey {
    let survey = this.#surveys.get(statement);
    if (!survey) {
      const plain = this.#size > PLAIN.after && this.#runOnce.has(statement);
      this.#surveys.set(statement, (survey = new Survey(statement, plain ? PLAIN.trips : 0)));
      this.#size += survey.size;
    }
    return survey;
  }

  #surveysOf(tasks: readonly Task[]): Survey[] {
    return flatten(tasks).flatMap((task) =>
      task.kind === "kernel" ? [this.#survey(task.statement)] : [],
    );
  }

  /** Whether a task always runs to its end without a request. */
  #isBrief(task: Task): boolean {
    if (task.kind === "case") return flatten([task]).every((inner) => this.#isBrief(inner));
    if (task.kind !== "kernel")
      return task.kind === "rotate" || task.kind === "routine" || task.kind === "copy";
    const { statement } = task;
    const divisible = statement.kind === "repeat" && !statement.loop.ordered;
    return !divisible || this.#survey(statement).work < MIN_SHARED_WORK;
  }

  #request(task: Task): number {
    if (task.kind === "host") return this.requests.push(task);
    if (task.kind !== "kernel" || task.statement.kind !== "repeat")
      throw new Error(`a ${task.kind} makes no request`);
    const { statement } = task;
    const { loop } = statement;
    const survey = this.#survey(statement);
    const fn = this.module.function(["i32", "i32"], []);
    this.#kernel(this.#target(fn), statement, [0, 1]);
    const lanes = survey.lanesOf(loop);
    const id = this.requests.push({ kind: "kernel", trips: loop.extent, lanes, work: survey.work });
    fn.exportName = `${id}`;
    return id;
  }

  #kernel(target: Target, statement: Statement, stretch?: Stretch): void {
    const scope = new Scope(target, this.#survey(statement));
    emitStatement(scope, statement, stretch);
    target.fn.code.append(scope.code);
    if (this.#runOnce.has(statement)) this.#surveys.delete(statement);
  }

  #brief(target: Target, task: Task, inline: boolean): void {
    const { code } = target.fn;
    if (task.kind === "kernel") {
      if (inline) return this.#kernel(target, task.statement);
      const fn = this.module.function([], []);
      this.#kernel(this.#target(fn), task.statement);
      code.with("call", fn.index);
    } else if (task.kind === "routine") {
      code.with("call", task.step.link(this.#linker, task.step.outputs, task.read).index);
    } else if (task.kind === "copy") {
      for (const node of [task.to, task.from]) this.#linker.address(code, node);
      code.i32(bytesOf(task.to)).op("memory.copy");
    } else if (task.kind === "rotate") {
      const words = task.buffers.map(({ pointer }) => pointer!);
      words.forEach((_, i) => loadWord(code.i32(0), words[(i + 1) % words.length]));
      for (const word of words.toReversed()) code.memory("i32.store", word);
    } else if (task.kind === "case") {
      this.#branch(target, task, (branch) => branch.forEach((t) => this.#brief(target, t, inline)));
    }
  }

  #pushScalar({ fn: { code }, slots }: Target, node: Node): Code {
    const buffer = this.#buffers.get(node)!;
    const slot = slots.get(buffer)?.[0];
    if (slot !== undefined) return code.get(slot);
    return code.i32(0).memory(loadInstruction(node.dtype), buffer.address);
  }

  /** A selector that is out of range takes the last branch. */
  #branch(target: Target, task: CaseTask, write: (branch: readonly Task[]) => void): void {
    const { code } = target.fn;
    const { branches, selector } = task;
    for (let i = 0; i <= branches.length; i++) code.open("block");
    this.#pushScalar(target, selector).with("br_table", branches.length - 1);
    for (let i = 0; i < branches.length; i++) code.unsigned(i);
    branches.forEach((branch, i) => {
      code.end();
      write(branch);
      code.with("br", branches.length - 1 - i);
    });
    code.end();
  }

  #case(task: CaseTask): number {
    const fn = this.module.function([], ["i32"]);
    this.#branch(this.#target(fn), task, (branch) =>
      fn.code.with("call", this.sequence(branch)).op("return"),
    );
    fn.code.i32(0);
    return fn.index;
  }

  /** A run that resumes passes through every call that it was in, so each may burn only a little. */
  #callee(body: readonly Task[]): number {
    if (this.#callees.has(body)) return this.#callees.get(body)!;
    const { code, index } = this.module.function([], ["i32"]);
    this.#burn(code, body, FUEL / (2 * LIMITS.callDepth))
      .open("if")
      .i32(PAUSE)
      .op("return")
      .end();
    code.with("call", this.sequence(body));
    this.#callees.set(body, index);
    return index;
  }

  /** Leaves on the stack whether it is time to pause. */
  #burn(code: Code, tasks: readonly Task[], most = FUEL): Code {
    const parts = [...this.#surveysOf(tasks), ...routinesIn(tasks)];
    const work = parts.reduce((sum, each) => sum + each.work, 10);
    code.with("global.get", this.fuel).i32(Math.min(work, most)).op("i32.sub");
    return code.with("global.set", this.fuel).with("global.get", this.fuel).i32(0).op("i32.le_s");
  }

  #while(task: WhileTask): number {
    if ([...task.cond, ...task.body].every((inner) => this.#isBrief(inner)))
      return this.#innermostWhile(task);
    const fn = this.module.function([], ["i32"]);
    const { code } = fn;
    const inBody = this.#layout.word();
    const request = fn.local("i32");
    const run = (tasks: readonly Task[]): Code => {
      code.with("call", this.sequence(tasks)).tee(request);
      return code.open("if").get(request).op("return").end();
    };
    loadWord(code.open("loop"), inBody).op("i32.eqz").open("if");
    run(task.cond);
    this.#pushScalar(this.#target(fn), task.step.cond.yields[0]);
    code.op("i32.eqz").open("if").i32(0).op("return").end();
    setWord(code, inBody, 1).end();
    setWord(run(task.body), inBody, 0);
    this.#burn(code, [...task.cond, ...task.body])
      .op("i32.eqz")
      .with("br_if", 0)
      .end()
      .i32(PAUSE);
    return fn.index;
  }

  /** A loop that can pause only between trips keeps its scalars in locals. */
  #innermostWhile(task: WhileTask): number {
    const { cond, body, step } = task;
    const fn = this.module.function([], ["i32"]);
    const { code } = fn;
    const surveys = this.#surveysOf([...cond, ...body]);
    const inline = surveys.reduce((sum, { size }) => sum + size, 0) <= MAX_INLINED;
    const slots = new Map<Buffer, number[]>();
    const small = this.#smallArrays(inline ? surveys : []);
    for (const { inputs, outputs } of routinesIn([...cond, ...body]))
      for (const node of [...inputs, ...outputs]) small.delete(this.#buffers.get(node)!);
    for (const [buffer, { dtype, size }] of small) {
      const locals = range(size * DTYPES[dtype].lanes).map((i) => {
        const local = fn.local(scalarType(exprType(dtype)));
        code.i32(0).memory(loadInstruction(dtype), buffer.address + i * slotBytes(dtype));
        code.set(local);
        return local;
      });
      slots.set(buffer, locals);
    }
    const target = this.#target(fn, slots);
    const request = fn.local("i32");
    code.open("block").open("loop");
    for (const inner of cond) this.#brief(target, inner, inline);
    this.#pushScalar(target, step.cond.yields[0]).op("i32.eqz").with("br_if", 1);
    for (const inner of body) this.#brief(target, inner, inline);
    this.#burn(code, [...cond, ...body])
      .op("i32.eqz")
      .with("br_if", 0)
      .end();
    code.i32(PAUSE).set(request).end();
    for (const node of step.state) {
      const buffer = this.#buffers.get(node)!;
      slots.get(buffer)?.forEach((local, i) => {
        const address = buffer.address + i * slotBytes(node.dtype);
        code.i32(0).get(local).memory(storeInstruction(node.dtype), address);
      });
    }
    code.get(request);
    return fn.index;
  }

  /** Those that the kernels touch only at constant positions. */
  #smallArrays(surveys: readonly Survey[]): Map<Buffer, Node> {
    const accesses = surveys.flatMap(({ loads, stores }) => [
      ...loads.map(({ data, args }) => ({ node: data as Node, position: args[0] })),
      ...stores,
    ]);
    const small = new Map(accesses.map(({ node }) => [this.#buffers.get(node)!, node]));
    for (const { node, position } of accesses) {
      if (node.size > MAX_COPIED || position.value === undefined)
        small.delete(this.#buffers.get(node)!);
    }
    return small;
  }
}
