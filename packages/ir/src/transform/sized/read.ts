import type { Analysis, Instance } from "../../analysis/analysis.ts";
import { analyze } from "../../analysis/analyze.ts";
import { handEditFaults } from "../../analysis/hand-edits.ts";
import { liftRecord } from "../../analysis/lift-record.ts";
import { isPlatformIndex } from "../../analysis/signature.ts";
import { Builder } from "../../build/builder.ts";
import type { Attributes } from "../../core/attributes.ts";
import { fail, throwOnErrors } from "../../core/diagnostic.ts";
import { calleeOf, customCallTarget, type Op, type Region, type Value } from "../../core/module.ts";
import { variablesOf } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { substitute } from "../../dims/evaluate.ts";
import { PLATFORM } from "../../ops/inference/solver.ts";
import { attributesFor, hasTrait, OPS } from "../../ops/registry.ts";
import { lower } from "../../passes/lower.ts";
import { refine } from "../../passes/refine.ts";
import { refuseRequirement, withoutPlacement } from "../../passes/refine/specializer.ts";
import { twinOf } from "../../passes/twins/index.ts";
import { calleesOf } from "../../queries/effects.ts";
import {
  type SizedFunc,
  type SizedModule,
  type SizedRegion,
  type SizedValue,
  sizedValue,
} from "./form.ts";

interface Frame {
  readonly instance: Instance;
  readonly values: Map<Value, SizedValue>;
}

/** A region being read, with the values that the sizes settle as it has needed them. */
class Scope extends Builder<SizedValue> {
  readonly settled = new Map<Value, SizedValue>();
}

class Reader {
  readonly functions = new Map<Instance, SizedFunc>();
  private readonly analysis: Analysis;
  private readonly bound: Sizes;
  private readonly dimensions: ReadonlySet<string>;
  private readonly names = new Set<string>();

  constructor(analysis: Analysis, bound: Sizes) {
    this.analysis = analysis;
    this.bound = bound;
    this.dimensions = new Set(analysis.dimensions.map(({ name }) => name));
  }

  contents({ shapes }: Instance, value: Value): readonly Dim[] | undefined {
    const shape = shapes.get(value);
    const dims = shape?.kind === "tensor" ? shape.contents : undefined;
    const known = dims?.map((dim) => substitute(dim, this.bound));
    const isSettled = (dim: Dim) =>
      [...variablesOf(dim)].every((name) => this.dimensions.has(name));
    return known?.every(isSettled) ? known : undefined;
  }

  /** The arguments that the sizes do not settle. An entry keeps all, but for a bound platform. */
  private kept(instance: Instance): boolean[] {
    return instance.func.body.arguments.map((value, i) =>
      instance === this.analysis.entry
        ? !(PLATFORM in this.bound && isPlatformIndex(instance.func, i))
        : this.contents(instance, value) === undefined,
    );
  }

  func(instance: Instance): SizedFunc {
    const known = this.functions.get(instance);
    if (known) return known;
    const { func } = instance;
    let { name } = func;
    for (let copy = this.names.size; this.names.has(name); copy++) name = `${func.name}_${copy}`;
    this.names.add(name);
    const kept = this.kept(instance);
    const body = this.region({ instance, values: new Map() }, func.body, kept);
    const made: SizedFunc = {
      ...func,
      name,
      body,
      argumentAttributes: kept.flatMap((isKept, i) => {
        const own = func.argumentAttributes[i] ?? {};
        const constant = instance === this.analysis.entry || isPlatformIndex(func, i);
        const global = constant ? own["jax.global_constant"] : undefined;
        const rest = withoutPlacement(own);
        return isKept ? [{ ...rest, ...(global && { "jax.global_constant": global }) }] : [];
      }),
      resultAttributes: func.resultAttributes.map(withoutPlacement),
      attributes: {},
    };
    this.functions.set(instance, made);
    return made;
  }

  private fresh({ instance }: Frame, value: Value): SizedValue {
    const shape = instance.shapes.get(value);
    if (shape?.kind !== "tensor")
      return fail("unranked", "This value needs a tensor type of known rank.", value.span);
    return sizedValue(shape.dtype === "index" ? { dtype: "i64" } : shape, shape.shape, value);
  }

  private use(frame: Frame, scope: Scope, value: Value): SizedValue {
    const contents = this.contents(frame.instance, value);
    if (!contents) return frame.values.get(value) as SizedValue;
    let made = scope.settled.get(value);
    if (!made) {
      const { dims, type } = this.fresh(frame, value);
      made = Object.assign(scope.sizes(contents, dims as number[], type.dtype), {
        name: value.name,
      });
      scope.settled.set(value, made);
    }
    return made;
  }

  private region(frame: Frame, region: Region, kept?: readonly boolean[]): SizedRegion {
    const scope = new Scope();
    const args = region.arguments.filter((_, i) => kept?.[i] ?? true);
    for (const value of args) frame.values.set(value, this.fresh(frame, value));
    for (const op of region.ops) this.op(frame, scope, op);
    return {
      arguments: args.map((value) => frame.values.get(value) as SizedValue),
      ops: scope.ops,
    };
  }

  private op(frame: Frame, scope: Scope, op: Op): void {
    const { instance, values } = frame;
    const known = (index: number) => this.contents(instance, op.operands[index]);
    const use = (value: Value) => this.use(frame, scope, value);
    const definition = OPS.get(op.name);
    scope.origin = op;
    const selector = definition?.chooses && known(0)?.[0];
    const chosen = definition?.chooses?.(typeof selector === "number" ? selector : undefined, op);
    if (chosen !== undefined) {
      const { ops } = op.regions[chosen];
      for (const inner of ops.slice(0, -1)) this.op(frame, scope, inner);
      return ops.at(-1)?.operands.forEach((value, i) => values.set(op.results[i], use(value)));
    }
    if (op.name === "shape.cstr_require" && !known(0)) refuseRequirement(op);
    // The requirements say the same as the assertions and witnesses.
    if (
      customCallTarget(op) === "shape_assertion" ||
      /^shape\.(cstr|assuming_all|const_w)/.test(op.name)
    )
      return;
    const isSettled = op.results.every((value) => this.contents(instance, value));
    if (op.results.length > 0 && isSettled && !hasTrait(op, "effects")) return;

    const results = op.results.map((value) => this.fresh(frame, value));
    const target = instance.callees.get(op);
    const callee = () =>
      target ?? fail("no-body", "The function that this op calls has no body.", op.span);
    let made: readonly Value[] | undefined;
    if (calleeOf(op) !== undefined) {
      const kept = this.kept(callee());
      const attributes = attributesFor("func.call", { callee: this.func(callee()).name });
      made = scope.push(
        "func.call",
        op.operands.filter((_, i) => kept[i]).map(use),
        results,
        attributes,
      );
    } else {
      const attributes = this.attributes(op, target);
      let open: number | undefined;
      made = twinOf(op)?.({
        b: scope,
        op: { ...op, attributes },
        results,
        operands: (count) => op.operands.slice(0, count).map(use),
        known: (operand) => known(operand) ?? void (open ??= operand),
        calleeBody: () =>
          this.region({ instance: callee(), values: new Map() }, callee().func.body),
      });
      if (!made && open !== undefined) {
        const message = `Operand ${open} of this ${op.name} depends on the data, so no formula gives it. Export it with sizes that follow from the arguments' shapes.`;
        fail("data-dependent", message, op.span);
      }
      made ??= scope.push(
        op.name,
        op.operands.map(use),
        results,
        attributes,
        op.regions.map((region) => this.region(frame, region)),
      );
    }
    op.results.forEach((value, i) => values.set(value, made[i] as SizedValue));
  }

  private attributes(op: Op, target: Instance | undefined): Attributes {
    const attributes = withoutPlacement(op.attributes);
    if (op.name !== "stablehlo.custom_call" || target) return attributes;
    const calledComputations = calleesOf(op).map((name) => {
      const found = this.analysis.instances.find(({ func }) => func.name === name);
      return found ? this.func(found).name : name;
    });
    return attributesFor(op.name, { calledComputations }, attributes);
  }
}

/**
 * The sized form of an analysed module, in the core ops of `lower`. With `platform`, the position of
 * a platform among the export's own, its index is bound and the other platforms' branches are gone.
 */
export function readSized(given: Analysis, platform?: number): SizedModule {
  throwOnErrors(given.diagnostics);
  throwOnErrors(handEditFaults(given));
  const [open] = given.dataDependent;
  if (open) {
    const message = `The size of this ${open.name}'s result depends on the data, so no formula gives it. Pad the result to a size that follows from the arguments, and export again.`;
    fail("data-dependent", message, open.span);
  }
  // Refinement knows more dialects than this form does, so a module with no placeholder takes it first.
  const isStatic =
    given.dimensions.length === 0 && !(given.entry && isPlatformIndex(given.entry.func, 0));
  const analysis = isStatic
    ? analyze(lower(refine(given, {}).module))
    : analyze(lower(given.module), given.options);
  throwOnErrors(analysis.diagnostics);
  const entry = analysis.entry ?? fail("no-entry", "There is no function to run.");
  const reader = new Reader(analysis, platform === undefined ? {} : { [PLATFORM]: platform });
  const main = reader.func(entry);
  const skipped = entry.func.body.arguments.length - main.body.arguments.length;
  return {
    name: given.module.name,
    functions: [main, ...[...reader.functions.values()].filter((func) => func !== main)],
    dimensions: analysis.dimensions.map(({ name }) => name),
    requirements: analysis.constraints,
    lifted: liftRecord(given),
    contents: new Map(
      entry.func.body.arguments.slice(skipped).flatMap((value, i) => {
        const contents = reader.contents(entry, value);
        return contents ? [[i, contents] as const] : [];
      }),
    ),
  };
}
