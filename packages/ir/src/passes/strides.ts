import { fromStorage, type Tensor } from "@refinery/tensor";
import { rewriteRegion } from "../build/rewrite.ts";
import { asInt, asInts, attr } from "../core/attributes.ts";
import {
  calleeOf,
  customCallTarget,
  type Func,
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Value,
  walk,
} from "../core/module.ts";
import { axesOf } from "../core/sized.ts";
import { isStatic, staticTensor } from "../core/types.ts";
import { backendConfig } from "../library/attributes.ts";
import { attributesFor, attributesOf, literalOf } from "../ops/registry.ts";
import { Copier } from "./copier.ts";
import { prune, withoutUncalled } from "./prune.ts";
import { type StridedView, viewOf, VIEWS } from "./views.ts";

type Producers = ReadonlyMap<Value, Op>;

/** Past this many inlined ops, further operands are passed as they are. */
const MAX_INLINED = 10_000;

function isPlain({ type }: Value): boolean {
  return type.kind === "tensor" && isStatic(type);
}

/** The buffer behind a value, and the value as a view of it. */
function trace(value: Value, producers: Producers): [Value, StridedView] {
  const constant = (index: Value) => asInts(literalOf(producers.get(index)));
  const chain: ((view: Tensor) => Tensor)[] = [];
  let base = value;
  for (let op = producers.get(base); op?.operands.every(isPlain); op = producers.get(base)) {
    const step = viewOf(op, constant);
    if (!step) break;
    chain.push(step);
    [base] = op.operands;
  }
  const { dtype, shape } = staticTensor(base.type);
  const whole = fromStorage(dtype, shape, new Uint8Array());
  return [base, chain.reduceRight((view, step) => step(view), whole)];
}

function fold(op: Op, producers: Producers): Op {
  const own = attributesOf(op, "stablehlo.custom_call");
  // A result that takes over its operand's buffer needs that buffer to have its own shape.
  const aliased = own.aliases.map(({ operandIndex }) => operandIndex);
  const config = { ...backendConfig(op) };
  const operands = op.operands.map((value, i) => {
    const [base, view] = trace(value, aliased.includes(i) ? new Map() : producers);
    config[`operand${i}_shape`] = attr.ints(view.shape);
    config[`operand${i}_strides`] = attr.ints(view.strides);
    config[`operand${i}_offset`] = attr.int(view.offset);
    return base;
  });
  const changes = {
    ...(own.config?.kind === "dictionary"
      ? { config: attr.dictionary(config) }
      : { mhloConfig: config }),
    operandLayouts: own.operandLayouts && operands.map((value) => axesOf(value).reverse()),
  };
  return {
    ...op,
    operands,
    attributes: attributesFor("stablehlo.custom_call", changes, op.attributes),
  };
}

/** What `foldStrides` recorded for an operand; undefined for a call that it did not touch. */
export function stridedView(op: Op, operand: number): StridedView | undefined {
  const config = backendConfig(op);
  const shape = asInts(config[`operand${operand}_shape`]);
  const strides = asInts(config[`operand${operand}_strides`]);
  const offset = asInt(config[`operand${operand}_offset`]);
  return shape && strides && offset !== undefined ? { shape, strides, offset } : undefined;
}

function isMovement({ name }: Op): boolean {
  return Object.hasOwn(VIEWS, name) || name === "stablehlo.constant";
}

/**
 * JAX puts `flip` and each jitted function in a function of its own. Returns the bodies that hold a
 * wanted call, with the calls that only move data, and those that lead to a wanted one, inlined.
 */
function inlined(module: Module, wanted: (op: Op) => boolean): Map<Func, Region> {
  const functions = functionsByName(module);
  const visited = new Map<Func, { body: Region; holds: boolean; size: number } | undefined>();
  let budget = MAX_INLINED;

  function visit(func: Func) {
    if (visited.has(func) || func.body.ops.length === 0) return visited.get(func);
    visited.set(func, undefined);
    let holds = false;
    let size = 0;
    const body = rewriteRegion(func.body, (op, b) => {
      const target = op.name === "func.call" ? functions.get(calleeOf(op) ?? "") : undefined;
      const callee = target && visit(target);
      holds ||= callee?.holds ?? wanted(op);
      size++;
      if (!callee || callee.size > budget) return undefined;
      if (!callee.holds && !callee.body.ops.slice(0, -1).every(isMovement)) return undefined;
      budget -= callee.size;
      size += callee.size;
      return new Copier().run(b, callee.body, op.operands);
    });
    visited.set(func, { body, holds, size });
    return visited.get(func);
  }

  // The entry comes first, so that it is the last to run out of budget.
  const main = functions.get("main");
  for (const func of main ? [main, ...module.functions] : module.functions) visit(func);
  return new Map(
    [...visited].flatMap(([func, found]) => (found?.holds ? [[func, found.body]] : [])),
  );
}

/**
 * Hands the kernels named in `targets` the buffers behind the slices, transposes and reversals
 * that feed them, which XLA would otherwise copy. Every operand `i` of such a call, folded or not,
 * gets `operand{i}_shape`, `operand{i}_strides` and `operand{i}_offset` in the backend config.
 *
 * Entries of those names that the module came with are overwritten, since a kernel reads wherever
 * they point. So run it once, on a refined module, on the side that loads the kernel.
 */
export function foldStrides(module: Module, targets: ReadonlySet<string>): Module {
  const wanted = (op: Op) => targets.has(customCallTarget(op) ?? "") && op.operands.every(isPlain);
  if (targets.size === 0) return module;
  const bodies = inlined(module, wanted);
  const functions = module.functions.map((func) => {
    const whole = bodies.get(func);
    if (!whole) return func;
    const producers = new Map<Value, Op>();
    walk(whole, (op) => {
      if (isMovement(op)) producers.set(op.results[0], op);
    });
    const body = rewriteRegion(whole, (op, b) => {
      if (!wanted(op)) return undefined;
      b.ops.push(fold(op, producers));
      return op.results;
    });
    return { ...func, body: prune(body, isMovement) };
  });
  return withoutUncalled({ ...module, functions });
}
