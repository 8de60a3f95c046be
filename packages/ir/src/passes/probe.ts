import { Builder } from "../build/builder.ts";
import {
  calleeOf,
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Value,
} from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import { tensorType, type Type } from "../core/types.ts";
import { Copier } from "./copier.ts";
import { typesOf } from "./lower/emit.ts";
import { prune, withoutUncalled } from "./prune.ts";

/** A step from a region into a call, a loop or a branch that it holds. */
export interface Descent {
  readonly op: Op;
  /** The callee's body, or one of the op's regions. */
  readonly region: Region;
}

const COUNTER = tensorType("i32", []);

export function isLoop({ op }: Descent): boolean {
  return op.name === "stablehlo.while";
}

/** Where a probe can go from an op. The scalar bodies of reductions and sorts are not among them. */
export function descentsFrom(op: Op, functions: ReadonlyMap<string, Func>): Descent[] {
  const callee = functions.get(calleeOf(op) ?? "");
  if (callee) return [{ op, region: callee.body }];
  if (!/^stablehlo\.(while|if|case)$/.test(op.name)) return [];
  return op.regions.map((region) => ({ op, region }));
}

/** The loop, stopped after `limit` iterations. Its first result is how many it ran. */
function limitedLoop(b: Builder, copier: Copier, op: Op, limit: Value): readonly Value[] {
  const [cond, body] = op.regions;
  return b.loop(
    [b.scalar("i32", 0), ...op.operands.map(copier.copyOf)],
    (c, [count, ...carried]) =>
      c.math("and", copier.run(c, cond, carried)[0], c.compare("LT", count, limit)),
    (c, [count, ...carried]) => [c.plus(count, 1), ...copier.run(c, body, carried)],
  );
}

function takesBranch(b: Builder, { op, region }: Descent, selector: Value): Value {
  const branch = op.regions.indexOf(region);
  if (op.name === "stablehlo.if") return branch === 0 ? selector : b.math("not", selector);
  // The last branch also takes every index that is out of range.
  if (branch < op.regions.length - 1) return b.compare("EQ", selector, branch);
  return b.math("or", b.compare("GE", selector, branch), b.compare("LT", selector, 0));
}

function placeholder(b: Builder, type: Type): Value {
  const { dtype, shape } = tensorOf({ type });
  const empty = shape.map((size) => size ?? 0);
  return b.splat(dtype, empty, 0);
}

/**
 * A module that computes `values` as they are at one moment of a lowered module's run, in plain
 * StableHLO that any engine takes. `path` leads from `@main` to the region that sees the values.
 *
 * After the original arguments, it takes one i32 for each loop on the path: the iteration to look
 * into, from 0. It returns whether the run comes to that moment, then for each loop how many
 * iterations ran before it (all of them, if the loop ends first), then the values.
 */
export function probe(core: Module, path: readonly Descent[], values: readonly Value[]): Module {
  const functions = functionsByName(core);
  const main = functions.get("main")!;
  const copier = new Copier();
  const inputs = typesOf(main.body.arguments).map((type): Value => ({ type }));
  const limits = path.filter(isLoop).map((): Value => ({ type: COUNTER }));

  /** Returns the flag, the counts of the loops from `depth` on, and the values. */
  function descend(b: Builder, depth: number, args: readonly Value[]): Value[] {
    const step = path.at(depth);
    copier.inline(b, depth === 0 ? main.body : path[depth - 1].region, args, step?.op);
    if (!step) return [b.scalar("i1", 1), ...values.map(copier.copyOf)];
    b.origin = step.op;
    const operands = step.op.operands.map(copier.copyOf);
    if (step.op.regions.length === 0) return descend(b, depth + 1, operands);
    if (!isLoop(step)) return guarded(b, takesBranch(b, step, operands[0]), depth + 1, []);

    const limit = limits[path.slice(0, depth).filter(isLoop).length];
    const [count, ...carried] = limitedLoop(b, copier, step.op, limit);
    const [cond] = step.op.regions;
    let reached = b.compare("EQ", count, limit);
    if (step.region !== cond) {
      reached = b.math("and", reached, copier.run(b, cond, carried)[0]);
    }
    const [flag, ...rest] = guarded(b, reached, depth + 1, carried);
    return [flag, count, ...rest];
  }

  /** Code that the run never comes to might not end. */
  function guarded(b: Builder, reached: Value, depth: number, args: readonly Value[]): Value[] {
    const counts = path.slice(depth).filter(isLoop);
    const types = [tensorType("i1", []), ...counts.map(() => COUNTER), ...typesOf(values)];
    return b.add("stablehlo.if", [reached], types, {}, [
      b.region([], (inner) => descend(inner, depth, args)),
      b.region([], (inner) => types.map((type) => placeholder(inner, type))),
    ]);
  }

  const b = new Builder(main);
  const results = descend(b, 0, inputs);
  b.add("func.return", results, []);
  const args = [...inputs, ...limits];
  const probed: Func = {
    ...main,
    body: prune({ arguments: args, ops: b.ops }, () => true),
    resultTypes: typesOf(results),
    argumentAttributes: args.map(() => ({})),
    resultAttributes: results.map(() => ({})),
  };
  const all = core.functions.map((func) => (func === main ? probed : func));
  return withoutUncalled({ ...core, functions: all });
}
