import type { Shape, TensorShape } from "../../analysis/analysis.ts";
import { Context, Violation } from "../../ops/inference/context.ts";
import { Solver as SizeSolver } from "../../ops/inference/solver.ts";
import { asInt, attr } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { readFields } from "../../core/fields.ts";
import { calleeOf, type Func, type Op, type Value, walk, yielded } from "../../core/module.ts";
import { sizedValue, tensorOf } from "../../core/sized.ts";
import { backendConfig } from "../../library/attributes.ts";
import type { Dim } from "../../dims/dim.ts";
import { tensor } from "../../ops/definition.ts";
import { fieldsOf, hasTrait, OPS } from "../../ops/registry.ts";
import type { Template } from "./align.ts";
import { addHints, hintWithin, type Site } from "./hints.ts";
import { relateReshape } from "./reshapes.ts";
import type { Place, Slot, Solver } from "./slots.ts";

// Gives each size of the template a slot, and ties the slots together by the ops' own shape rules.

type Axes = readonly Slot[];

/** The slots of every axis, and of every attribute that holds sizes. */
export interface Slots {
  readonly shapes: ReadonlyMap<Value, Axes>;
  /** By the key of the field; for a custom call, by that in its configuration. */
  readonly attributes: ReadonlyMap<Op, Site["fields"]>;
  /** Of the entry function. */
  readonly arguments: readonly Axes[];
  /** Every slot, in the order of the text, with an op's attributes before its results. */
  readonly ordered: readonly Slot[];
  /** Those of values that something computes with. JAX's helpers return some that nothing does. */
  readonly consumed: readonly Slot[];
}

/** What a question calls the entries of a field, and their kind. Any other is a setting of its own name. */
const ROLES: Readonly<Record<string, readonly [string, Place["kind"]]>> = {
  starts: ["start", "bound"],
  limits: ["limit", "bound"],
  sliceSizes: ["size", "bound"],
  k: ["k", "bound"],
  lengths: ["length", "extent"],
  strides: ["stride", "setting"],
  windowStrides: ["stride", "setting"],
  windowDimensions: ["window", "setting"],
};

/** Hands the demands of a rule on to the slots. */
class Demands extends SizeSolver {
  op: Op | undefined;
  private readonly slots: Solver;

  constructor(slots: Solver) {
    super();
    this.slots = slots;
  }

  override simplify(dim: Dim): Dim {
    return dim;
  }

  override equal(a: Dim, b: Dim): boolean {
    this.slots.equate(a, b, this.op);
    return true;
  }

  override atLeast(a: Dim, b: Dim): boolean {
    const [whole, part] = [a, b].map((dim) => this.slots.slotOf(dim));
    if (whole?.place.kind === "extent" && part) hintWithin(this.slots, whole, part);
    this.slots.require(a, ">=", b, this.op);
    return true;
  }

  /** The first choice is the one that stretches nothing. It is dropped if the exports deny it. */
  override either([[a, b]]: readonly (readonly [Dim, Dim])[]): boolean {
    return this.equal(a, b);
  }
}

/** Applies shape rules to sizes that are the slots' own unknowns. */
class Relating extends Context {
  readonly solver: Demands;
  readonly followsContents = false;
  private readonly axesOf: (value: Value) => Axes;
  private results: readonly Shape[] = [];

  constructor(slots: Solver, axesOf: (value: Value) => Axes) {
    super();
    this.solver = new Demands(slots);
    this.axesOf = axesOf;
  }

  relate(op: Op, fields: Site["fields"]): void {
    const unknown = `How the sizes pass through ${op.name} is not known, so this module cannot be lifted.`;
    const definition = OPS.get(op.name) ?? fail("lift-op", unknown, op.span);
    const attributes = { ...op.attributes };
    for (const [key, { name, sized }] of Object.entries(fieldsOf(op.name)))
      if (sized) attributes[name] = attr.sizes(fields[key].map(({ dim }) => dim));
    const shapes = op.results.map(this.shapeOf);
    const results = shapes.map((shape) => sizedValue(shape, shape.shape));
    [this.op, this.solver.op] = [{ ...op, attributes, results }, op];
    [this.operands, this.results] = [op.operands.map(this.shapeOf), shapes];
    try {
      this.tie([this.infer(definition)].flat(), op.results);
    } catch (fault) {
      if (!(fault instanceof Violation)) throw fault;
      fail("lift-op", unknown, op.span);
    }
  }

  override declared(index = 0): Shape {
    return this.results[index];
  }

  region(index: number, args: readonly Shape[]): readonly Shape[] {
    const region = this.op.regions[index];
    this.tie(args, region.arguments);
    return yielded(region).map(this.shapeOf);
  }

  open(): never {
    throw new Violation();
  }

  call = () => this.open();
  assert = () => this.open();
  protected remember(): void {}

  private readonly shapeOf = (value: Value): TensorShape =>
    tensor(
      tensorOf(value),
      this.axesOf(value).map(({ dim }) => dim),
    );

  private tie(shapes: readonly Shape[], values: readonly Value[]): void {
    shapes.forEach((shape, i) => {
      if (shape.kind === "tensor")
        this.axesOf(values[i]).forEach(({ dim }, axis) =>
          this.solver.equal(dim, shape.shape[axis]),
        );
    });
  }
}

/** The lists of values that an op passes on unchanged. */
function passedOn(
  op: Op,
  functions: ReadonlyMap<string, Func>,
): (readonly Value[])[][] | undefined {
  const callee = functions.get(calleeOf(op) ?? "")?.body;
  if (callee)
    return [
      [op.operands, callee.arguments],
      [op.results, yielded(callee)],
    ];
  if (op.name === "stablehlo.while") {
    const [cond, body] = op.regions;
    return [[op.operands, op.results, cond.arguments, body.arguments, yielded(body)]];
  }
  if (op.name === "stablehlo.case" || op.name === "stablehlo.if")
    return [[op.results, ...op.regions.map(yielded)]];
  return op.name === "stablehlo.constant" || hasTrait(op, "terminator") ? [] : undefined;
}

function fieldSlots(op: Op, peers: readonly Op[], solver: Solver): Site["fields"] {
  const schema = fieldsOf(op.name);
  const keys = Object.keys(schema).filter((key) => schema[key].sized);
  const read = keys.length > 0 ? peers.map((peer) => readFields(schema, peer)) : [];
  const entries = keys.map((key) => {
    const [role, kind] = ROLES[key] ?? [key, "setting"];
    const lists = read.map((fields) => [fields[key]].flat() as number[]);
    const slots = lists[0].map((_, i) => {
      const axis =
        key === "padding" ? `${i % 2 ? "after" : "before"} axis ${i >> 1}` : `of axis ${i}`;
      const names =
        key === "k" ? { role, what: role } : { role: role + i, what: `the ${role} ${axis}` };
      return solver.slot(
        lists.map((list) => list[i]),
        { op, kind, ...names },
      );
    });
    return [key, slots];
  });
  return Object.fromEntries(entries);
}

/** The integers of a custom call's configuration that vary or, in a lone export, equal an axis. */
function configSlots(op: Op, peers: readonly Op[], axes: Axes, solver: Solver): Site["fields"] {
  const configs = peers.map(backendConfig);
  const entries = Object.keys(configs[0]).flatMap((key) => {
    const values = configs.map((config) => asInt(config[key]) ?? 0);
    const equal = axes.filter((axis) => values[0] > 1 && axis.values[0] === values[0]);
    if (peers.length > 1 ? new Set(values).size === 1 : equal.length === 0) return [];
    const slot = solver.slot(values, { op, role: key, what: `its setting ${key}`, kind: "bound" });
    for (const axis of equal) solver.suggest(slot, axis, (formula) => ({ formula, sure: false }));
    return [[key, [slot]]];
  });
  return Object.fromEntries(entries);
}

/** Makes the slots of the template, in the order of its text, and tells the solver how they relate. */
export function relate(template: Template, solver: Solver): Slots {
  const shapes = new Map<Value, Axes>();
  const attributes = new Map<Op, Site["fields"]>();
  const functions = new Map(template.functions.map((func) => [func.name, func]));
  const relating = new Relating(solver, (value) => axesOf(value, undefined));

  function axesOf(value: Value, op: Op | undefined): Axes {
    let axes = shapes.get(value);
    if (!axes) {
      const extents = (template.types.get(value) ?? []).map((type) =>
        type.kind === "tensor" ? type.shape : [],
      );
      axes = extents[0].map((_, axis) =>
        solver.slot(
          extents.map((sizes) => sizes[axis] as number),
          { op, role: `axis${axis}`, what: `the size of axis ${axis}`, kind: "extent" },
        ),
      );
      shapes.set(value, axes);
    }
    return axes;
  }

  function relateOp(op: Op): void {
    const of = (value: Value) => axesOf(value, op);
    const groups = passedOn(op, functions);
    for (const [first, ...others] of groups ?? []) {
      for (const values of others)
        values.forEach((value, i) =>
          of(first[i]).forEach((slot, a) => solver.join(slot, of(value)[a])),
        );
    }
    for (const region of op.regions) region.arguments.forEach(of);
    const [operands, results] = [op.operands.map(of), op.results.map(of)];
    if (groups) return;
    // The rule's one product would hide which axes stay as they are.
    if (op.name === "stablehlo.reshape") return relateReshape(solver, operands[0], results[0]);
    const peers = template.peers.get(op) ?? [op];
    const fields =
      op.name === "stablehlo.custom_call"
        ? configSlots(op, peers, operands.flat(), solver)
        : fieldSlots(op, peers, solver);
    attributes.set(op, fields);
    addHints({ op, solver, operands, results, fields });
    relating.relate(op, fields);
  }

  const args = template.functions[0].body.arguments.map((value) => axesOf(value, undefined));
  const ordered = new Set(args.flat());
  const consumed = new Set<Value>(yielded(template.functions[0].body));
  for (const { body } of template.functions) {
    for (const value of body.arguments) axesOf(value, body.ops[0]);
    walk(body, (op) => {
      relateOp(op);
      if (op.name !== "func.return") for (const value of op.operands) consumed.add(value);
      const own = op.results.map((value) => axesOf(value, op));
      for (const slot of [...Object.values(attributes.get(op) ?? {}), ...own].flat())
        ordered.add(slot);
    });
  }
  return {
    shapes,
    attributes,
    arguments: args,
    consumed: [...consumed].flatMap((value) => axesOf(value, undefined)),
    ordered: [...new Set([...ordered, ...solver.slots])],
  };
}
