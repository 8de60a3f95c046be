import { liftAttributes } from "../../analysis/lift-record.ts";
import { SHAPE_ATTRIBUTE } from "../../analysis/signature.ts";
import { attr, type Attributes } from "../../core/attributes.ts";
import { Builder } from "../../build/builder.ts";
import {
  calleeOf,
  type Func,
  type Module,
  type Region,
  type Value,
  yielded,
} from "../../core/module.ts";
import { tensorType } from "../../core/types.ts";
import { formatDim } from "../../dims/spelling.ts";
import { attributesFor } from "../../ops/registry.ts";
import { prune } from "../../passes/prune.ts";
import { calleesOf, hasEffects } from "../../queries/effects.ts";
import { addDynamicOp } from "./dynamic.ts";
import {
  isFixed,
  type SizedFunc,
  type SizedModule,
  type SizedOp,
  type SizedRegion,
  type SizedValue,
} from "./form.ts";
import { readSignature } from "./signature.ts";
import { SizeValues } from "./size-values.ts";

interface Written {
  readonly func: Func;
  /** The dimensions that it takes before its own arguments. */
  readonly dimensions: readonly string[];
}

interface Frame {
  readonly sizes: SizeValues;
  readonly values: Map<SizedValue, Value>;
}

function plain({ type, name, span, location }: SizedValue): Value {
  return { type, name, span, location };
}

class Writer {
  readonly written = new Map<string, Written>();
  readonly reducers: Func[] = [];
  private readonly module: SizedModule;
  private readonly functions: ReadonlyMap<string, SizedFunc>;

  constructor(module: SizedModule) {
    this.module = module;
    this.functions = new Map(module.functions.map((func) => [func.name, func]));
  }

  entry(): Func {
    const { functions, dimensions, requirements, contents } = this.module;
    const [func] = functions;
    const head = new Builder({ span: func.span });
    const args = func.body.arguments.map((value, i) => ({
      value: plain(value),
      shape: value.dims,
      contents: contents.get(i),
    }));
    const sizes = readSignature(head, args, dimensions, requirements);
    const made = this.func(
      func,
      sizes,
      args.map(({ value }) => value),
    );
    const argumentAttributes = args.map(({ shape }, i) => ({
      ...func.argumentAttributes[i],
      ...(!isFixed(shape) && {
        [SHAPE_ATTRIBUTE]: attr.list(shape.map((dim) => attr.string(formatDim(dim)))),
      }),
    }));
    return { ...made, visibility: "public", argumentAttributes };
  }

  /** As in JAX's exports, a function takes the dimensions that it needs as leading arguments. */
  private callee(name: string): Written | undefined {
    const func = this.functions.get(name);
    if (!func || this.written.has(name)) return this.written.get(name);
    const taken = new Map<string, Value>();
    const sizes = new SizeValues(new Builder({ span: func.span }), (dimension) => {
      taken.set(dimension, { type: tensorType("i64", []), name: dimension });
      return taken.get(dimension) as Value;
    });
    const made = this.func(func, sizes, func.body.arguments.map(plain));
    const dimensions = [...taken.keys()];
    const written = {
      dimensions,
      func: {
        ...made,
        visibility: "private" as const,
        body: { ...made.body, arguments: [...taken.values(), ...made.body.arguments] },
        argumentAttributes: [
          ...dimensions.map((dimension) => ({ "jax.global_constant": attr.string(dimension) })),
          ...made.body.arguments.map((_, i) => func.argumentAttributes[i] ?? {}),
        ],
      },
    };
    this.written.set(name, written);
    return written;
  }

  private func(func: SizedFunc, sizes: SizeValues, args: readonly Value[]): Func {
    const { ops } = this.region({ sizes, values: new Map() }, func.body, args);
    const body = prune(
      { arguments: args, ops: [...sizes.b.ops, ...ops] },
      (op) => op.regions.length === 0 && op.name !== "stablehlo.custom_call" && !hasEffects(op),
    );
    return { ...func, body, resultTypes: yielded(func.body).map(({ type }) => type) };
  }

  private region(
    frame: Frame,
    region: SizedRegion,
    args: readonly Value[] = region.arguments.map(plain),
  ): Region {
    const b = new Builder();
    region.arguments.forEach((value, i) => frame.values.set(value, args[i]));
    for (const op of region.ops) {
      b.origin = op;
      const start = b.ops.length;
      const results = this.op(frame, b, op);
      const own = b.ops.length > start ? b.ops[b.ops.length - 1].results : [];
      op.results.forEach((value, i) => {
        if (own.includes(results[i])) Object.assign(results[i], plain(value));
        frame.values.set(value, results[i]);
      });
    }
    return { arguments: args, ops: b.ops };
  }

  private op(frame: Frame, b: Builder, op: SizedOp): readonly Value[] {
    const { sizes, values } = frame;
    const operands = op.operands.map((value) => values.get(value) as Value);
    for (const name of calleesOf(op)) this.callee(name);
    const callee = this.callee(calleeOf(op) ?? "");
    if (callee) {
      const types = op.results.map(({ type }) => type);
      const leading = callee.dimensions.map((name) => sizes.dimension(name));
      // Upstream refines no composite, so one with a placeholder becomes the call that it stands for.
      const isOpen =
        leading.length > 0 || [...op.operands, ...op.results].some(({ dims }) => !isFixed(dims));
      if (!isOpen) return b.add(op.name, operands, types, op.attributes);
      return b.add(
        "func.call",
        [...leading, ...operands],
        types,
        attributesFor("func.call", { callee: callee.func.name }),
      );
    }
    const regions = op.regions.map((region) => this.region(frame, region));
    return addDynamicOp({ b, op, operands, regions, sizes, outline: (body) => this.outline(body) });
  }

  private outline({ arguments: args, ops }: Region): string {
    let name = "";
    for (
      let i = this.reducers.length;
      !name || this.functions.has(name) || this.reducers.some((func) => func.name === name);
      i++
    )
      name = `reducer_${i}`;
    const end = { ...ops[ops.length - 1], name: "func.return" };
    const none = (): Attributes => ({});
    this.reducers.push({
      name,
      visibility: "private",
      body: { arguments: args, ops: ops.with(-1, end) },
      resultTypes: end.operands.map(({ type }) => type),
      argumentAttributes: args.map(none),
      resultAttributes: end.operands.map(none),
      attributes: {},
    });
    return name;
  }
}

/** Dynamic StableHLO whose dimensions keep their names. Upstream refines it, unless it has a `refinery.*` call. */
export function writeSized(module: SizedModule): Module {
  const writer = new Writer(module);
  const entry = writer.entry();
  const callees = module.functions.flatMap(({ name }) => writer.written.get(name)?.func ?? []);
  return {
    name: module.name,
    attributes: {
      "jax.uses_shape_polymorphism": attr.bool(true),
      ...liftAttributes(module.lifted),
    },
    functions: [entry, ...callees, ...writer.reducers],
    others: [],
  };
}
