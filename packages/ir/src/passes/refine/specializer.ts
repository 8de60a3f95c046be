import { type DType, DTYPES, fromValues, integerRange, isWideInteger } from "@refinery/tensor";
import type { Instance, Shape } from "../../analysis/analysis.ts";
import { attr, type Attribute, type Attributes } from "../../core/attributes.ts";
import { Builder } from "../../build/builder.ts";
import { type Diagnostic, fail } from "../../core/diagnostic.ts";
import {
  calleeOf,
  customCallTarget,
  type Func,
  type Op,
  type Region,
  type Value,
  yielded,
} from "../../core/module.ts";
import { isStatic, type StaticTensorType, tensorType, type Type } from "../../core/types.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluateExactly } from "../../dims/evaluate.ts";
import { formatDim } from "../../dims/spelling.ts";
import { attributesFor, hasTrait, OPS } from "../../ops/registry.ts";
import { calleesOf } from "../../queries/effects.ts";
import { twinOf } from "../twins/index.ts";

/** Placement and aliasing, which mean nothing once the module runs alone on fresh buffers. */
const DROPPED =
  /^(sdy\.|mhlo\.(sharding|layout_mode|memory_kind)|tf\.aliasing_output|jax\.(buffer_donor|global_constant)|enzymexla\.)/;

export function withoutPlacement(attributes: Attributes = {}): Attributes {
  for (const name in attributes) {
    if (DROPPED.test(name))
      return Object.fromEntries(Object.entries(attributes).filter(([key]) => !DROPPED.test(key)));
  }
  return attributes;
}

export function refuseRequirement({ span }: Op): never {
  const message =
    "This assertion depends on the data, and only those on sizes can be checked. Remove it, or return its condition as a result.";
  return fail("data-dependent", message, span);
}

const isFixed = ({ type }: Value): boolean => isStatic(type);
const storable = (dtype: DType): DType => (dtype === "index" ? "i64" : dtype);

function wrapped(dtype: DType, shape: readonly number[], elements: readonly bigint[]): Attribute {
  const { kind, bits } = DTYPES[dtype];
  const stored = elements.map((element) =>
    kind === "signed" ? BigInt.asIntN(bits, element) : BigInt.asUintN(bits, element),
  );
  return attr.dense(fromValues(dtype, shape, isWideInteger(dtype) ? stored : stored.map(Number)));
}

interface Specialized {
  readonly func: Func;
  /** Which of the original arguments remain. */
  readonly kept: readonly boolean[];
  readonly hasEffects: boolean;
}

/** A region being built, with the constants that stand for values which the sizes settle. */
class Scope extends Builder {
  readonly constants = new Map<Value, Value>();
}

interface Frame {
  readonly instance: Instance;
  readonly values: Map<Value, Value>;
  /** The op that made each settled value, whose place its constant takes. */
  readonly origins: Map<Value, Op>;
  hasEffects: boolean;
}

/** Makes a static function of each instance, by evaluating the shapes that inference found. */
export class Specializer {
  readonly functions: Func[] = [];
  /** Functions that custom calls name, which are copied as they are. */
  readonly referenced = new Set<string>();
  readonly notes: Diagnostic[] = [];
  private readonly sizes: Sizes;
  private readonly names: Set<string>;
  private readonly done = new Map<Instance, Map<boolean, Specialized>>();
  private readonly numbers = new Map<string, bigint | undefined>();
  private readonly types = new Map<Shape, Type>();
  private readonly settledValues = new Map<Shape, readonly bigint[] | undefined>();
  /** Constants made for an op that was then replaced, until another op turns out to use them. */
  private readonly unused = new Set<Value>();
  private readonly overflows = new Map<Value, Diagnostic>();
  private readonly literals = new Map<Shape | undefined, Attributes>();
  private readonly counts = new Map<string, number>();

  constructor(sizes: Sizes, reserved: Iterable<string>) {
    this.sizes = sizes;
    this.names = new Set(reserved);
  }

  /** Arguments that the sizes settle are left out, unless the signature must stay `whole`. */
  specialize(instance: Instance, whole: boolean, name?: string): Specialized {
    const variants = this.done.get(instance) ?? new Map<boolean, Specialized>();
    const known = variants.get(whole);
    if (known) return known;
    const { func } = instance;
    const own = name ?? this.freshName(func.name);
    const frame: Frame = { instance, values: new Map(), origins: new Map(), hasEffects: false };
    const kept = func.body.arguments.map((value) => whole || !this.settled(frame, value));
    const body = this.region(frame, func.body);
    const made: Func = {
      ...func,
      name: own,
      visibility: "private",
      body: { arguments: body.arguments.filter((_, i) => kept[i]), ops: body.ops },
      resultTypes: yielded(body).map(({ type }) => type),
      argumentAttributes: func.body.arguments.flatMap((_, i) =>
        kept[i] ? [withoutPlacement(func.argumentAttributes[i])] : [],
      ),
      resultAttributes: func.resultAttributes.map(withoutPlacement),
      attributes: {},
    };
    const specialized = { func: made, kept, hasEffects: frame.hasEffects };
    this.functions.push(made);
    this.done.set(instance, variants.set(whole, specialized));
    return specialized;
  }

  private freshName(base: string): string {
    let [name, count] = [base, this.counts.get(base) ?? 0];
    while (this.names.has(name)) name = `${base}.${++count}`;
    this.names.add(name);
    this.counts.set(base, count);
    return name;
  }

  private number(dim: Dim): bigint | undefined {
    if (typeof dim === "number") return BigInt(dim);
    if (!this.numbers.has(dim.key)) this.numbers.set(dim.key, evaluateExactly(dim, this.sizes));
    return this.numbers.get(dim.key);
  }

  private settled({ instance }: Frame, value: Value): readonly bigint[] | undefined {
    const shape = instance.shapes.get(value);
    if (shape?.kind !== "tensor" || !shape.contents) return undefined;
    if (!this.settledValues.has(shape)) {
      const values = shape.contents.map((dim) => this.number(dim));
      this.settledValues.set(
        shape,
        values.every((element) => element !== undefined) ? values : undefined,
      );
    }
    return this.settledValues.get(shape);
  }

  private typeOf(shape: Shape, value: Value): Type {
    if (shape.kind === "other") return shape.type;
    if (shape.kind === "tuple")
      return { kind: "tuple", elements: shape.elements.map((part) => this.typeOf(part, value)) };
    let type = this.types.get(shape);
    if (type) return type;
    const sizes = shape.shape.map((dim) => {
      const size = typeof dim === "number" ? dim : Number(this.number(dim) ?? NaN);
      if (Number.isNaN(size)) return null;
      if (size >= 0 && Number.isSafeInteger(size)) return size;
      const why =
        size < 0
          ? `${size}. Choose sizes that make it 0 or more`
          : "over 2^53. Choose smaller sizes";
      return fail(
        "dimension-value",
        `At these sizes an axis here, ${formatDim(dim)}, is ${why}.`,
        value.span,
      );
    });
    type = tensorType(storable(shape.dtype), sizes);
    if (shape.quantization) type = { ...type, quantization: shape.quantization };
    this.types.set(shape, type);
    return type;
  }

  private refined({ instance }: Frame, value: Value): Value {
    const shape = instance.shapes.get(value);
    const type = shape ? this.typeOf(shape, value) : value.type;
    const bounds = !isStatic(type) && value.type.kind === "tensor" ? value.type.bounds : undefined;
    const { name, span, location } = value;
    return {
      type:
        bounds && type.kind === "tensor"
          ? {
              ...type,
              bounds: bounds.map((bound, axis) => (type.shape[axis] === null ? bound : null)),
            }
          : type,
      name,
      span,
      location,
    };
  }

  private use(frame: Frame, scope: Scope, value: Value): Value {
    const elements = this.settled(frame, value);
    if (!elements) return frame.values.get(value) ?? value;
    let constant = scope.constants.get(value);
    if (constant) return constant;
    constant = this.refined(frame, value);
    const { dtype, shape } = constant.type as StaticTensorType;
    const [least, greatest] = integerRange(dtype);
    const excess = elements.find((element) => element < least || element > greatest);
    const key = frame.instance.shapes.get(value);
    const attributes = this.literals.get(key) ?? { value: wrapped(dtype, shape, elements) };
    this.literals.set(key, attributes);
    const { span, location } = frame.origins.get(value) ?? value;
    if (excess !== undefined) {
      const message = `At these sizes this value is ${excess}, which does not fit ${dtype} and wraps around. Choose smaller sizes, or export with 64-bit integers.`;
      this.overflows.set(constant, {
        code: "integer-overflow",
        severity: "warning",
        message,
        span,
      });
    }
    scope.ops.push({
      name: "stablehlo.constant",
      operands: [],
      results: [constant],
      attributes,
      regions: [],
      span,
      location,
    });
    this.unused.add(constant);
    scope.constants.set(value, constant);
    return constant;
  }

  private region(frame: Frame, region: Region): Region {
    const scope = new Scope();
    const args = region.arguments.map((value) => this.refined(frame, value));
    region.arguments.forEach((value, i) => frame.values.set(value, args[i]));
    for (const op of region.ops) this.op(frame, scope, op);
    for (const op of scope.ops) for (const value of op.operands) this.unused.delete(value);
    const ops = scope.ops.filter(
      (op) => op.name !== "stablehlo.constant" || !this.unused.has(op.results[0]),
    );
    for (const constant of scope.constants.values()) {
      const warning = this.overflows.get(constant);
      if (warning && !this.unused.has(constant)) this.notes.push(warning);
    }
    return { arguments: args, ops };
  }

  private inline(frame: Frame, scope: Scope, op: Op, region: Region): void {
    for (const inner of region.ops.slice(0, -1)) this.op(frame, scope, inner);
    yielded(region).forEach((value, i) =>
      frame.values.set(op.results[i], this.use(frame, scope, value)),
    );
  }

  private op(frame: Frame, scope: Scope, original: Op): void {
    const definition = OPS.get(original.name);
    const selector = definition?.chooses && this.settled(frame, original.operands[0])?.[0];
    const chosen = definition?.chooses?.(
      selector === undefined ? undefined : Number(selector),
      original,
    );
    if (chosen !== undefined) return this.inline(frame, scope, original, original.regions[chosen]);

    if (original.name === "shape.cstr_require" && !this.settled(frame, original.operands[0]))
      refuseRequirement(original);
    const target = frame.instance.callees.get(original);
    const callee =
      target && calleeOf(original) !== undefined
        ? this.specialize(target, original.name !== "func.call")
        : undefined;
    const hasEffects =
      !definition ||
      hasTrait(original, "effects") ||
      original.name === "stablehlo.custom_call" ||
      callee?.hasEffects === true;
    const isSettled =
      original.results.length > 0 && original.results.every((value) => this.settled(frame, value));
    if (isSettled) {
      for (const value of original.results) frame.origins.set(value, original);
      if (!hasEffects && original.regions.length === 0) return;
    }
    // The sizes were checked against every assertion before this pass.
    if (customCallTarget(original) === "shape_assertion") return;
    frame.hasEffects ||= hasEffects;

    const given = callee ? original.operands.filter((_, i) => callee.kept[i]) : original.operands;
    let attributes = withoutPlacement(original.attributes);
    if (callee) {
      const { name } = callee.func;
      attributes =
        original.name === "func.call"
          ? attributesFor("func.call", { callee: name }, attributes)
          : attributesFor("stablehlo.composite", { decomposition: name }, attributes);
    } else if (calleeOf(original)) this.referenced.add(calleeOf(original) ?? "");
    const op: Op = {
      name: original.name,
      operands: given.map((value) => this.use(frame, scope, value)),
      results: original.results.map((value) => this.refined(frame, value)),
      attributes,
      regions:
        original.regions.length === 0
          ? original.regions
          : original.regions.map((nested) => this.region(frame, nested)),
      span: original.span,
      location: original.location,
    };
    const start = scope.ops.length;
    const replacement = this.replace(frame, scope, original, op, target);
    if (!replacement) scope.ops.push(op);
    original.results.forEach((value, i) => frame.values.set(value, (replacement ?? op.results)[i]));
    if (customCallTarget(op) === undefined) return;
    for (const name of scope.ops.slice(start).flatMap(calleesOf)) this.referenced.add(name);
  }

  private replace(
    frame: Frame,
    scope: Scope,
    original: Op,
    op: Op,
    target: Instance | undefined,
  ): readonly Value[] | undefined {
    const twin = twinOf(op);
    if (!twin) return undefined;
    const takesAnyShape = OPS.get(op.name)?.keepsText === true || hasTrait(op, "elementwise");
    if (!takesAnyShape && !(op.results.every(isFixed) && op.operands.every(isFixed)))
      return undefined;
    const start = scope.ops.length;
    scope.origin = op;
    const results = twin({
      b: scope,
      op,
      results: op.results,
      operands: (count) => op.operands.slice(0, count),
      known: (operand) => this.settled(frame, original.operands[operand])?.map(Number),
      calleeBody: () =>
        target
          ? this.specialize(target, true).func.body
          : fail("no-body", "The function that this op calls has no body.", op.span),
    });
    // New values take the names of those they replace, so that the debugger finds them.
    const last = scope.ops.length > start ? scope.ops[scope.ops.length - 1].results : [];
    results?.forEach(
      (value, i) =>
        last.includes(value) &&
        Object.assign(value, { name: op.results[i].name, span: op.results[i].span }),
    );
    return results;
  }
}
