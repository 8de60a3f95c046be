// Each bad element of a value carries a tag that says where it came from, earlier origins having
// smaller tags. These rules say which elements of an op's operands can have spoilt which of its
// result's, by giving the least tag among them.
import {
  attributesOf,
  Builder,
  type Module,
  type Op,
  pick,
  readLibraryCall,
  tensorType,
  yielded,
} from "@refinery/ir";
import { broadcastInDim, fromValues, isComplex, isFloat, type Tensor } from "@refinery/tensor";
import { evaluateOp } from "../interpreter/evaluate.ts";
import { otherAxes, range, sameShape } from "../interpreter/kernel.ts";
import { filled } from "../interpreter/kernels/movement.ts";
import { apply } from "../interpreter/rows.ts";
import { arithmeticRow, ELEMENTWISE_OPS } from "../interpreter/scalar/index.ts";

/** An f64 tensor of a value's shape. Undefined when no element is tagged. */
export type Tags = Tensor | undefined;

export const UNTAGGED = Infinity;
const NONE = fromValues("f64", [], [UNTAGGED]);
const MINIMUM = arithmeticRow("stablehlo.minimum", "f64")!;
/** The ops that run on tags call nothing. */
export const NO_MODULE: Module = { attributes: {}, functions: [], others: [] };

export function canBeBad({ dtype }: Tensor): boolean {
  return isFloat(dtype) || isComplex(dtype);
}

export function orNone(tags: Tags, shape: readonly number[]): Tensor {
  return tags ?? broadcastInDim(NONE, shape, []);
}

/** The least tag along `axes`, which are dropped. */
function leastAlong(tags: Tensor, axes: readonly number[]): Tensor {
  const kept = otherAxes(tags.shape.length, axes);
  const least = filled(NONE, pick(tags.shape, kept));
  const view = broadcastInDim(least, tags.shape, kept);
  apply(MINIMUM, [view, view, tags]);
  return least;
}

/** `kept` are the operand's axes that become `axes` of the result; the rest are mixed together. */
function spread(tags: Tags, kept: readonly number[], shape: readonly number[], axes = kept): Tags {
  if (!tags) return undefined;
  const order = kept.toSorted((a, b) => a - b);
  const least = leastAlong(tags, otherAxes(tags.shape.length, kept));
  return broadcastInDim(
    least,
    shape,
    order.map((axis) => axes[kept.indexOf(axis)]),
  );
}

function leastOf(all: readonly Tags[], shape: readonly number[]): Tensor {
  const least = filled(NONE, shape);
  for (const tags of all) if (tags) apply(MINIMUM, [least, least, tags]);
  return least;
}

/** Runs an op of the same kind on tags, with a body that keeps the least, or the second. */
function onTags(op: Op, operands: readonly Tensor[], shape: readonly number[], second = false) {
  const b = new Builder();
  const body = b.combiner(
    [{ type: tensorType("f64", []) }],
    second ? (_, args) => [args[1]] : "minimum",
  );
  const values = operands.map((operand) => ({ type: tensorType(operand.dtype, operand.shape) }));
  b.add(op.name, values, [tensorType("f64", shape)], op.attributes, [body]);
  return evaluateOp(NO_MODULE, b.ops[0], operands)[0];
}

type Rule = (
  op: Op,
  operands: readonly Tensor[],
  tags: readonly Tags[],
  shape: readonly number[],
) => Tags[];

const pointwise: Rule = (_op, _operands, tags, shape) =>
  tags.map((each) => each && broadcastInDim(each, shape, range(each.shape.length)));

/** Only the last `count` axes are mixed. */
function withinLast(count: (op: Op) => number): Rule {
  return (op, [first], tags, shape) => {
    const batch = first.shape.slice(0, -count(op));
    const leads = (sizes: readonly number[]) => sameShape(sizes.slice(0, batch.length), batch);
    return tags.map((each) =>
      spread(each, each && leads(each.shape) && leads(shape) ? range(batch.length) : [], shape),
    );
  };
}

const fold: Rule = (op, [first], tags, shape) => {
  const count = op.results.length;
  const operands = [leastOf(tags.slice(0, count), first.shape), leastOf(tags.slice(count), [])];
  return [onTags(op, operands, shape)];
};

const RULES: Readonly<Record<string, Rule | undefined>> = {
  "stablehlo.map": pointwise,
  "stablehlo.reduce": fold,
  "stablehlo.reduce_window": fold,
  "stablehlo.fft": withinLast((op) => attributesOf(op, "stablehlo.fft").lengths.length),
  "stablehlo.cholesky": withinLast(() => 2),
  "stablehlo.triangular_solve": withinLast(() => 2),
  "chlo.top_k": withinLast(() => 1),
  "stablehlo.custom_call": (op, operands, ...rest) =>
    withinLast(() => (readLibraryCall(op) ? 2 : Infinity))(op, operands, ...rest),

  "stablehlo.select"(op, [pred], [, onTrue, onFalse], shape) {
    const { type } = op.results[0];
    const chosen = { ...op, results: [{ type: { ...type, dtype: "f64" } }] } as Op;
    return evaluateOp(NO_MODULE, chosen, [pred, orNone(onTrue, shape), orNone(onFalse, shape)]);
  },

  "stablehlo.sort"(op, _, tags, shape) {
    const axis = range(shape.length).at(attributesOf(op, "stablehlo.sort").dimension)!;
    return tags.map((each) => spread(each, otherAxes(shape.length, [axis]), shape));
  },

  "stablehlo.scatter"(op, operands, tags, shape) {
    const count = op.results.length;
    const [body] = op.regions;
    const overwrites = yielded(body).every((value, i) => value === body.arguments[count + i]);
    const updates = leastOf(tags.slice(count + 1), operands[count + 1].shape);
    const inputs = leastOf(tags.slice(0, count), shape);
    return [onTags(op, [inputs, operands[count], updates], shape, overwrites)];
  },

  "stablehlo.dot_general"(op, operands, tags, shape) {
    const { numbers } = attributesOf(op, "stablehlo.dot_general");
    let next = numbers.lhsBatching.length;
    return (["lhs", "rhs"] as const).map((side, i) => {
      const [batching, contracting] = [numbers[`${side}Batching`], numbers[`${side}Contracting`]];
      const free = otherAxes(operands[i].shape.length, [...batching, ...contracting]);
      const axes = [...range(batching.length), ...range(free.length, next)];
      next += free.length;
      return spread(tags[i], [...batching, ...free], shape, axes);
    });
  },

  "stablehlo.convolution"(op, _, [lhs, rhs], shape) {
    const { numbers: n, batchGroupCount } = attributesOf(op, "stablehlo.convolution");
    return [
      spread(lhs, batchGroupCount > 1 ? [] : [n.inputBatch], shape, [n.outputBatch]),
      spread(rhs, [n.kernelOutputFeature], shape, [n.outputFeature]),
    ];
  },
};

const everywhere: Rule = (_op, _operands, tags, shape) =>
  tags.map((each) => spread(each, [], shape));

/** For each element of a result, the least tag among the operands' elements that it depends on. */
export function inherited(
  op: Op,
  operands: readonly Tensor[],
  tags: readonly Tags[],
  { shape }: Tensor,
): Tags {
  if (!tags.some(Boolean)) return undefined;
  const rule = RULES[op.name] ?? (ELEMENTWISE_OPS.has(op.name) ? pointwise : everywhere);
  return leastOf(rule(op, operands, tags, shape), shape);
}
