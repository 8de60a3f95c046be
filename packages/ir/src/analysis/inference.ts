import { asString } from "../core/attributes.ts";
import { type Diagnostic, DiagnosticError, error, grouped } from "../core/diagnostic.ts";
import { BadAttribute } from "../core/fields.ts";
import { LIMITS } from "../core/limits.ts";
import {
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Span,
  type Value,
} from "../core/module.ts";
import { SizeOverflow, variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { isDimensionName } from "../dims/spelling.ts";
import { printType, sameType } from "../syntax/attribute-printer.ts";
import { UNREADABLE } from "../syntax/op-syntax.ts";
import type { Count, OpDef } from "../ops/definition.ts";
import { OPS, opsWith } from "../ops/registry.ts";
import type { Instance, Shape } from "./analysis.ts";
import { Context, Violation } from "../ops/inference/context.ts";
import { shapeKey, shapeOfType, someSize, withoutContents } from "../ops/inference/shapes.ts";
import { dependsOnData, Solver } from "../ops/inference/solver.ts";

export interface OpenInstance extends Instance {
  readonly shapes: Map<Value, Shape>;
  readonly callees: Map<Op, OpenInstance>;
  results: readonly Shape[];
}

const TERMINATORS = new Set<string>(opsWith("terminator"));
const MAX_DIAGNOSTICS = 200;
/** Functions are followed once per signature, which a hostile module could make endless. */
const MAX_STEPS = 4 * LIMITS.ops;
/** The shapes of those further times are kept. A function takes the memory of about ten. */
const MAX_REPEATED = 1_000_000;
/** Calls and regions together, so that the stack cannot overflow. */
const MAX_DEPTH = LIMITS.callDepth + LIMITS.nesting;

/** Follows functions op by op, giving every value a shape. */
export class Inference extends Context {
  readonly solver = new Solver();
  readonly followsContents: boolean;
  readonly diagnostics: Diagnostic[] = [];
  /** Callees before callers. */
  readonly instances: OpenInstance[] = [];
  /** Unknowns that an assertion is about. */
  readonly asserted = new Set<string>();
  /** Unknowns that are not to be asked of the user, even when nothing fixes them. */
  readonly opaque = new Set<string>();
  private readonly functions: ReadonlyMap<string, Func>;
  private readonly known = new Map<Func, Map<string, OpenInstance>>();
  private readonly reported = new Set<string>();
  private readonly stack: Func[] = [];
  private current!: OpenInstance;
  /** The entry's assertions wait for the call that names the dimensions. */
  private waiting: (() => void)[] | undefined = [];
  private opened = 0;
  private steps = 0;
  private repeated = 0;
  private depth = 0;

  constructor(module: Module, followsContents: boolean) {
    super();
    this.functions = functionsByName(module);
    this.followsContents = followsContents;
  }

  enter(func: Func, args: readonly Shape[]): OpenInstance {
    const instance = this.instantiate(func, args);
    this.release();
    return instance;
  }

  report(message: string, span: Span | undefined, code = "verify"): void {
    const key = `${span?.start} ${message}`;
    if (this.reported.has(key) || this.reported.size >= MAX_DIAGNOSTICS) return;
    this.reported.add(key);
    this.diagnostics.push(error(code, message, span));
  }

  open(kind: "free" | "runtime"): Dim {
    this.opened++;
    const dim = this.solver.fresh(kind);
    if (this.op.name === "stablehlo.custom_call" || !OPS.has(this.op.name))
      variablesOf(dim, this.opaque);
    return dim;
  }

  protected remember(value: Value, shape: Shape): void {
    this.current.shapes.set(value, shape);
  }

  assert(condition: Dim, message: string): void {
    const { span } = this.op;
    const demand = (): void => {
      this.solver.span = span;
      variablesOf(this.solver.resolve(condition), this.asserted);
      if (!this.solver.assume(condition))
        this.report(`This assertion fails at every size: ${message}`, span);
    };
    if (this.waiting && this.stack.length === 1) this.waiting.push(demand);
    else demand();
  }

  private release(): void {
    const { waiting = [] } = this;
    this.waiting = undefined;
    for (const demand of waiting) demand();
  }

  private callee(name: string): Func {
    return (
      this.functions.get(name) ??
      this.fail(`there is no function @${name}. Was only part of the module copied?`)
    );
  }

  call(name: string, given: readonly Shape[]): readonly Shape[] {
    const func = this.callee(name);
    const { op, operands } = this;
    const count = func.body.arguments.length;
    this.check(
      given.length === count,
      `@${name} takes ${count} arguments, but is given ${given.length}`,
    );
    this.check(
      !this.stack.includes(func),
      `@${name} calls itself, which StableHLO does not allow. Use a loop`,
    );
    this.check(
      this.stack.length <= LIMITS.callDepth,
      `calls nest more than ${LIMITS.callDepth} deep here, which is the limit`,
    );
    const named =
      this.waiting && this.stack.length === 1 ? this.nameDimensions(func, given) : given;
    const args = named.map((shape, i) =>
      this.portable(this.conform(shape, func.body.arguments[i].type, `argument ${i} of @${name}`)),
    );
    if (func.body.ops.length === 0)
      return func.resultTypes.map((type) => shapeOfType(type, () => this.open("runtime")));
    const key = args.map(shapeKey).join(" ");
    const instances = this.known.get(func) ?? new Map<string, OpenInstance>();
    let instance = instances.get(key);
    if (!instance) {
      const { opened } = this;
      instance = this.instantiate(func, args);
      // Two calls must not share an unknown that stands for something else in each.
      if (opened === this.opened) instances.set(key, instance);
      if (this.known.has(func)) this.repeated += 10 + instance.shapes.size;
      this.known.set(func, instances);
      this.restore(op, operands);
    }
    this.current.callees.set(op, instance);
    return instance.results;
  }

  /** JAX passes each dimension to a function whose argument carries its name. */
  private nameDimensions(func: Func, args: readonly Shape[]): readonly Shape[] {
    const names = args.map(
      (_, i) => asString(func.argumentAttributes[i]?.["jax.global_constant"]) ?? "",
    );
    let pending: [Dim, Dim][] = [];
    const named = args.map((shape, i) => {
      const isName = isDimensionName(names[i]) && names[i] !== "_platform_index";
      if (!isName || shape.kind !== "tensor" || shape.contents?.length !== 1) return shape;
      const [value] = shape.contents;
      if (typeof this.solver.simplify(value) === "number") return shape;
      const dimension = this.solver.named(names[i], func.body.arguments[i].span);
      pending.push([value, dimension]);
      return { ...shape, contents: [dimension] };
    });
    if (pending.length === 0) return args;
    for (let before = Infinity; pending.length < before;) {
      before = pending.length;
      pending = pending.filter(([value, dimension]) => !this.solver.identify(value, dimension));
    }
    for (const [value, dimension] of pending)
      this.equal(value, dimension, "a dimension and its value");
    this.release();
    return named;
  }

  /** What may cross a call: sizes in their simplest form, and no value that depends on data. */
  private portable(shape: Shape): Shape {
    if (shape.kind === "tuple")
      return { kind: "tuple", elements: shape.elements.map((part) => this.portable(part)) };
    if (shape.kind === "other" || !this.followsContents) return shape;
    const kept = shape.contents?.some(dependsOnData) ? undefined : shape.contents;
    return { ...shape, shape: shape.shape.map((dim) => this.solver.simplify(dim)), contents: kept };
  }

  private instantiate(func: Func, args: readonly Shape[]): OpenInstance {
    const outer = this.current;
    const instance: OpenInstance = { func, shapes: new Map(), callees: new Map(), results: [] };
    this.current = instance;
    this.stack.push(func);
    try {
      const returned = this.block(func.body, args, func.span);
      const last = func.body.ops[func.body.ops.length - 1];
      const declared = (): Shape[] =>
        func.resultTypes.map((type) => shapeOfType(type, () => this.open("runtime")));
      this.restore(last, []);
      // Upstream leaves a function's `stablehlo.return` unchecked.
      const isLoose = last.name === "stablehlo.return" && func.resultTypes.length === 0;
      const results =
        returned && !isLoose ? this.attempt(() => this.returned(func, last, returned)) : undefined;
      instance.results = (results ?? declared()).map((shape) => this.portable(shape));
    } finally {
      this.stack.pop();
      this.current = outer;
    }
    this.instances.push(instance);
    return instance;
  }

  private returned({ name, resultTypes }: Func, last: Op, shapes: readonly Shape[]): Shape[] {
    this.check(
      shapes.length === resultTypes.length,
      `@${name} declares ${resultTypes.length} results, but returns ${shapes.length}`,
    );
    return shapes.map((shape, i) => {
      const [own, declared] = [last.operands[i].type, resultTypes[i]];
      if (
        own.kind === "opaque" &&
        declared.kind === "opaque" &&
        own.text !== "none" &&
        !sameType(own, declared)
      ) {
        this.fail(
          `result ${i} of @${name} is ${printType(own)}, but is declared as ${printType(declared)}`,
        );
      }
      return this.conform(shape, declared, `result ${i} of @${name}`);
    });
  }

  region(index: number, given: readonly Shape[]): readonly Shape[] {
    const { op, operands } = this;
    const region = op.regions[index];
    const count = region.arguments.length;
    this.check(
      count === given.length,
      `its region takes ${count} arguments, but needs ${given.length}`,
    );
    const args = given.map((shape, i) =>
      this.conform(shape, region.arguments[i].type, `argument ${i} of its region`),
    );
    const results = this.block(region, args, op.span);
    this.restore(op, operands);
    if (!results) throw new Violation();
    return results;
  }

  private restore(op: Op, operands: readonly Shape[]): void {
    this.op = op;
    this.operands = operands;
    this.solver.span = op.span;
  }

  /** Undefined, after a report, when the region does not end by returning. */
  private block(
    region: Region,
    args: readonly Shape[],
    span: Span | undefined,
  ): readonly Shape[] | undefined {
    const { shapes } = this.current;
    this.steps += region.ops.length;
    const excess =
      this.depth >= MAX_DEPTH
        ? `Calls and regions together nest more than ${MAX_DEPTH} deep here, which is the limit.`
        : this.steps > MAX_STEPS
          ? `Following each function at each of its shapes takes over ${grouped(MAX_STEPS)} ops, which is the limit.`
          : this.repeated > MAX_REPEATED
            ? `Calls whose sizes differ, or depend on the data, repeat over ${grouped(MAX_REPEATED)} values, which is the limit. Put repeated steps in a loop.`
            : undefined;
    if (excess) throw new DiagnosticError([...this.diagnostics, error("limit", excess, span)]);
    region.arguments.forEach((value, i) => shapes.set(value, args[i]));
    const last = region.ops.at(-1);
    this.depth++;
    for (const op of region.ops) {
      if (!TERMINATORS.has(op.name)) this.visit(op);
      else if (op !== last)
        this.report("Nothing may follow a return. Remove it, or the ops after it.", op.span);
    }
    this.depth--;
    if (last && TERMINATORS.has(last.name))
      return last.operands.map((value) => this.shapeOf(value));
    this.report("This body must end with a return.", last?.span ?? span, "no-return");
    return undefined;
  }

  private shapeOf(value: Value): Shape {
    // A value with no shape was never defined, which the parser has reported.
    return (
      this.current.shapes.get(value) ?? shapeOfType(value.type, () => this.solver.fresh("runtime"))
    );
  }

  private visit(op: Op): void {
    const { shapes } = this.current;
    this.restore(
      op,
      op.operands.map((value) => this.shapeOf(value)),
    );
    const results = this.attempt(() => this.apply(op)) ?? this.recover(op);
    for (let i = 0; i < results.length; i++) {
      shapes.set(op.results[i], results[i]);
      if (this.followsContents && someSize(results[i], dependsOnData)) this.opened++;
    }
  }

  private apply(op: Op): readonly Shape[] {
    if (op.name === UNREADABLE) throw new Violation();
    const definition = OPS.get(op.name);
    if (definition) this.checkCounts(definition);
    const inferred = definition ? this.infer(definition) : this.allDeclared();
    const { results } = op;
    if ("kind" in inferred) return [this.conform(inferred, results[0].type, "its result")];
    this.check(
      inferred.length === results.length,
      `it has ${inferred.length} results, but declares ${results.length}`,
    );
    return inferred.map((shape, i) => this.conform(shape, results[i].type, `result ${i}`));
  }

  private checkCounts({ operands, results = 1, regions = 0 }: OpDef): void {
    const { op } = this;
    this.checkCount("operands", operands, op.operands.length);
    this.checkCount("results", results, op.results.length);
    this.checkCount("regions", regions, op.regions.length);
  }

  private checkCount(noun: string, count: Count, actual: number): void {
    if (typeof count === "number" ? actual === count : actual >= count.least) return;
    this.fail(
      `it takes ${typeof count === "number" ? count : `at least ${count.least}`} ${noun}, but has ${actual}`,
    );
  }

  private attempt<T>(rule: () => T): T | undefined {
    const { op } = this;
    try {
      return rule();
    } catch (fault) {
      if (fault instanceof SizeOverflow) this.report(fault.message, op.span, "size-overflow");
      else if (fault instanceof BadAttribute) this.report(fault.message, op.span);
      else if (!(fault instanceof Violation)) throw fault;
      else if (fault.message)
        this.report(
          `${op.name}: ${fault.message}${/[.?]$/.test(fault.message) ? "" : "."}`,
          op.span,
        );
      return undefined;
    }
  }

  /** Goes on from the declared types, so that one fault does not blank the rest. */
  private recover(op: Op): Shape[] {
    const declared = ({ type }: Value): Shape =>
      withoutContents(shapeOfType(type, () => this.open("runtime")));
    for (const region of op.regions) {
      const first = region.ops.find((inner) => inner.results.length > 0)?.results[0];
      const seen = first && this.current.shapes.has(first);
      if (!seen && region.ops.length > 0 && OPS.has(op.name))
        this.block(region, region.arguments.map(declared), op.span);
    }
    return op.results.map(declared);
  }
}
