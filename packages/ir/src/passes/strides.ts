import { fromStorage, reverse, slice, type Tensor, transpose } from "@refinery/tensor";
import { asFields, asInt, asInts, asList, attr, type Attribute } from "../core/attributes.ts";
import { customCallTarget, type Module, type Op, type Value, walk } from "../core/module.ts";
import { isStatic, staticTensor } from "../core/types.ts";
import { backendConfig } from "../custom-calls/call.ts";
import { prune } from "./prune.ts";
import { rewriteRegion } from "./rewrite.ts";

/** Where an operand's elements lie in a row-major buffer. All count elements, not bytes. */
export type StridedView = Pick<Tensor, "shape" | "strides" | "offset">;

const ints = (op: Op, name: string) => asInts(op.attributes[name]) ?? [];

const VIEWS = new Map<string, (view: Tensor, op: Op) => Tensor>([
  [
    "stablehlo.slice",
    (view, op) =>
      slice(view, ints(op, "start_indices"), ints(op, "limit_indices"), ints(op, "strides")),
  ],
  ["stablehlo.transpose", (view, op) => transpose(view, ints(op, "permutation"))],
  ["stablehlo.reverse", (view, op) => reverse(view, ints(op, "dimensions"))],
]);

function isPlain({ type }: Value): boolean {
  return type.kind === "tensor" && isStatic(type);
}

/** The buffer behind a value, and the value as a view of it. */
function trace(value: Value, producers: ReadonlyMap<Value, Op>): [Value, StridedView] {
  const chain: Op[] = [];
  let base = value;
  for (let op = producers.get(base); op; op = producers.get(base)) {
    chain.push(op);
    [base] = op.operands;
  }
  const { dtype, shape } = staticTensor(base.type);
  const whole = fromStorage(dtype, shape, new Uint8Array());
  return [base, chain.reduceRight((view, op) => VIEWS.get(op.name)!(view, op), whole)];
}

function rowMajor({ type }: Value): Attribute {
  const axes = BigInt64Array.from(staticTensor(type).shape, (_, axis) => BigInt(axis)).reverse();
  return attr.dense(fromStorage("index", [axes.length], axes));
}

function fold(op: Op, producers: ReadonlyMap<Value, Op>): Op {
  const { attributes } = op;
  // A result that takes over its operand's buffer needs that buffer to have its own shape.
  const aliased = (asList(attributes.output_operand_aliases) ?? []).map(
    (alias) => asInt(asFields(alias)?.operand_index) ?? 0,
  );
  const config = { ...backendConfig(op) };
  const operands = op.operands.map((value, i) => {
    const [base, view] = trace(value, aliased.includes(i) ? new Map() : producers);
    config[`operand${i}_shape`] = attr.ints(view.shape);
    config[`operand${i}_strides`] = attr.ints(view.strides);
    config[`operand${i}_offset`] = attr.int(view.offset);
    return base;
  });
  const typed = attributes.backend_config?.kind === "dictionary";
  return {
    ...op,
    operands,
    attributes: {
      ...attributes,
      [typed ? "backend_config" : "mhlo.backend_config"]: attr.dictionary(config),
      operand_layouts: attributes.operand_layouts && attr.list(operands.map(rowMajor)),
    },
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
  const functions = module.functions.map((func) => {
    const producers = new Map<Value, Op>();
    let found = false;
    walk(func.body, (op) => {
      if (VIEWS.has(op.name) && op.operands.every(isPlain)) producers.set(op.results[0], op);
      found ||= wanted(op);
    });
    if (!found) return func;
    const body = rewriteRegion(func.body, (op, b) => {
      if (!wanted(op)) return undefined;
      b.ops.push(fold(op, producers));
      return op.results;
    });
    return { ...func, body: prune(body, (op) => VIEWS.has(op.name)) };
  });
  return { ...module, functions };
}
