import { isComplex, isFloat } from "@refinery/tensor";
import { analyze } from "../../analysis/analyze.ts";
import type { Builder } from "../../build/builder.ts";
import { asString } from "../../core/attributes.ts";
import type { Diagnostic } from "../../core/diagnostic.ts";
import { LIMITS } from "../../core/limits.ts";
import {
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Value,
  walk,
} from "../../core/module.ts";
import { axesOf, dimsOf, tensorOf } from "../../core/sized.ts";
import { tensorType, type Type } from "../../core/types.ts";
import { attributesFor } from "../../ops/registry.ts";
import { calleesOf } from "../../queries/effects.ts";
import { differentiate } from "../derivative/index.ts";
import { type Additions, call } from "./outline.ts";
import { define, replaceOps } from "./replace.ts";
import { flag, integer, list, refuse, symbolOf } from "./settings.ts";

// Enzyme's conventions. `enzyme.fwddiff` takes each argument with its tangent, if it is `dup`, just
// behind it, and gives each result likewise. `enzyme.autodiff` takes the arguments and then a weight
// for each `active` result; it gives the results and then a gradient for each `active` argument.
// A result that is `noneed` is left out. With a `width`, each of these derivatives has a leading axis.

const isSmooth = (type: Type) => "dtype" in type && (isFloat(type.dtype) || isComplex(type.dtype));

function activitiesOf(op: Op, name: string, count: number, moving: string) {
  const all = list(op, name);
  if (all.length !== count)
    refuse(op, `needs ${count} entries in '${name}', but has ${all.length}`);
  return all.map((activity) => {
    const [, kind, noneed] = /^enzyme_(const|active|dup)(noneed)?$/.exec(activity) ?? [];
    if (kind !== "const" && kind !== moving)
      refuse(op, `runs with enzyme_const and enzyme_${moving} values, but not ${activity}`);
    return { moves: kind === moving, isNeeded: !noneed };
  });
}

function placesOf<T>(items: readonly T[], test: (item: T, i: number) => boolean): number[] {
  return items.flatMap((item, i) => (test(item, i) ? [i] : []));
}

/** Calls `func` once for each of `width` sets of seeds. */
function batched(b: Builder, func: Func, args: Value[], seeds: Value[], width: number): Value[] {
  const wide = args.map((x) =>
    b.broadcast(
      x,
      [width, ...dimsOf(x)],
      axesOf(x).map((axis) => axis + 1),
    ),
  );
  const types = func.resultTypes.map((type) => {
    const { dtype, shape } = tensorOf({ type });
    return tensorType(dtype, [width, ...shape]);
  });
  const attributes = attributesFor("enzyme.batch", { callee: func.name, batchShape: [width] });
  return b.add("enzyme.batch", [...wide, ...seeds], types, attributes);
}

class Differentiator {
  private readonly module: Module;
  private readonly given: ReadonlyMap<string, Func>;
  private readonly additions: Additions;
  private readonly diagnostics: Diagnostic[];
  private readonly done = new Map<string, Func>();
  private readonly open = new Set<string>();

  constructor(module: Module, additions: Additions, diagnostics: Diagnostic[]) {
    [this.module, this.additions, this.diagnostics] = [module, additions, diagnostics];
    this.given = functionsByName(module);
  }

  /** The function with its derivatives written out, which is what a derivative of it needs. */
  expanded(func: Func): Func {
    if (this.given.get(func.name) !== func) return func;
    if (!this.done.has(func.name)) {
      this.open.add(func.name);
      const replace = (op: Op, b: Builder) =>
        /^enzyme\.(auto|fwd)diff$/.test(op.name) && define(b, op, this.derivative(b, op));
      this.done.set(func.name, replaceOps(func, replace, this.diagnostics));
      this.open.delete(func.name);
    }
    return this.done.get(func.name)!;
  }

  /** The function that `op` names, and all that it calls. */
  private reached(op: Op): Func[] {
    const names = new Set([symbolOf(op)]);
    const functions: Func[] = [];
    for (const name of names) {
      if (this.open.has(name) || this.open.size > LIMITS.nesting)
        refuse(op, `differentiates @${name}, which leads back to it or nests too deep`);
      const func = this.expanded(
        this.given.get(name) ??
          this.additions.functions.findLast((added) => added.name === name) ??
          refuse(op, `needs the function @${name}. Was only part of the module copied?`),
      );
      functions.push(func);
      walk(func.body, (inner) => {
        const batch = inner.name === "enzyme.batch" && asString(inner.attributes.fn);
        for (const callee of batch ? [batch] : calleesOf(inner)) names.add(callee);
      });
    }
    return functions;
  }

  private derivative(b: Builder, op: Op): Value[] {
    if (flag(op, "strong_zero")) refuse(op, "does not run with strong_zero. Export without it");
    const functions = this.reached(op);
    const [func] = functions;
    const isForward = op.name === "enzyme.fwddiff";
    const moving = isForward ? "dup" : "active";
    const ins = activitiesOf(op, "activity", func.body.arguments.length, moving);
    const outs = activitiesOf(op, "ret_activity", func.resultTypes.length, moving);
    const width = integer(op, "width", 1);

    const count = ins.length + (isForward ? ins : outs).filter(({ moves }) => moves).length;
    if (op.operands.length !== count)
      refuse(op, `takes ${count} operands, but has ${op.operands.length}`);
    const rest = [...op.operands];
    const pairs = ins.map(({ moves }) => rest.splice(0, isForward && moves ? 2 : 1));
    const args = pairs.map(([arg]) => arg);
    const weights = outs.map(({ moves }) => (moves ? rest.shift() : undefined));
    const wrt = placesOf(ins, ({ moves }, i) => moves && isSmooth(args[i].type));
    const of = placesOf(outs, ({ moves }, i) => moves && isSmooth(func.resultTypes[i]));

    const [primals, derivatives] = [new Map<number, Value>(), new Map<number, Value>()];
    if (wrt.length > 0 && of.length > 0) {
      const analysis = analyze({ ...this.module, functions }, { entry: func.name });
      const { module } = differentiate(analysis, {
        mode: isForward ? "jvp" : "vjp",
        wrt,
        results: of,
      });
      const made = this.additions.adopt(module, `${op.name}.${func.name}`);
      const seeds = isForward ? wrt.map((i) => pairs[i][1]) : of.map((i) => weights[i]!);
      const results =
        width === 1 ? call(b, made, [...args, ...seeds]) : batched(b, made, args, seeds, width);
      if (width === 1) of.forEach((i, k) => primals.set(i, results[k]));
      (isForward ? of : wrt).forEach((i, k) => derivatives.set(i, results[of.length + k]));
    }

    let plain: readonly Value[] | undefined;
    const primal = (i: number) => primals.get(i) ?? (plain ??= call(b, func, args))[i];
    const zeros = (like: Value) =>
      b.splat(tensorOf(like).dtype, [...(width === 1 ? [] : [width]), ...dimsOf(like)], 0);
    const results = outs.flatMap(({ moves, isNeeded }, i) => [
      ...(isNeeded ? [primal(i)] : []),
      ...(isForward && moves ? [derivatives.get(i) ?? zeros(primal(i))] : []),
    ]);
    const gradients = isForward ? [] : placesOf(ins, ({ moves }) => moves);
    return [...results, ...gradients.map((i) => derivatives.get(i) ?? zeros(args[i]))];
  }
}

export function withDerivatives(
  module: Module,
  additions: Additions,
  diagnostics: Diagnostic[],
): Func[] {
  const differentiator = new Differentiator(module, additions, diagnostics);
  return module.functions.map((func) => differentiator.expanded(func));
}
