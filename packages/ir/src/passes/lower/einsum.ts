import { attr } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import type { Op, Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { tensorType } from "../../core/types.ts";
import { einsumLabels } from "../../ops/einsum-labels.ts";
import { attributesOf } from "../../ops/registry.ts";
import type { Rewrite } from "../rewrite.ts";
import { compare, convert } from "../size-ops.ts";
import { broadcastLike, fill, shapeFrom, sizeOf, sum } from "./emit.ts";

/** A value with a label for each axis. */
interface Term {
  readonly value: Value;
  readonly labels: readonly string[];
}

function parse(op: Op): { terms: Term[]; output: string[] } {
  const rank = (value: Value) => tensorOf(value).shape.length;
  const { inputs, output } =
    einsumLabels(
      attributesOf(op, "stablehlo.einsum").config,
      op.operands.map(rank),
      rank(op.results[0]),
    ) ??
    fail(
      "einsum",
      "An einsum needs one label for each axis of each operand and of the result.",
      op.span,
    );
  return { terms: op.operands.map((value, i) => ({ value, labels: inputs[i] })), output };
}

function positions(b: Builder, like: Value, axis: number): Value {
  const size = tensorOf(like).shape[axis];
  const type = tensorType("i64", [size]);
  const attributes = { iota_dimension: attr.int(0) };
  const line =
    size === null
      ? b.op("dynamic_iota", [shapeFrom(b, [sizeOf(b, like, axis)])], type, attributes)
      : b.op("iota", [], type, attributes);
  return broadcastLike(b, line, [axis], like);
}

/** Takes the diagonal over repeated labels, and sums over the labels that nothing else needs. */
function simplify(b: Builder, { value, labels }: Term, needed: readonly string[]): Term {
  let masked = value;
  labels.forEach((label, axis) => {
    const first = labels.indexOf(label);
    if (first === axis) return;
    const diagonal = compare(b, "EQ", positions(b, value, first), positions(b, value, axis));
    masked = b.op("select", [diagonal, masked, fill(b, value, 0)], value.type);
  });
  const keep = (label: string, axis: number) =>
    needed.includes(label) && labels.indexOf(label) === axis;
  const dropped = labels.flatMap((label, axis) => (keep(label, axis) ? [] : [axis]));
  return { value: sum(b, masked, dropped), labels: labels.filter(keep) };
}

function contract(b: Builder, op: Op, lhs: Term, rhs: Term, output: readonly string[]): Term {
  const shared = lhs.labels.filter((label) => rhs.labels.includes(label));
  const batch = shared.filter((label) => output.includes(label));
  const summed = shared.filter((label) => !output.includes(label));
  const all = [...lhs.labels, ...rhs.labels];
  const sizes = [...tensorOf(lhs.value).shape, ...tensorOf(rhs.value).shape];
  const labels = [...batch, ...all.filter((label) => !shared.includes(label))];
  const shape = labels.map((label) => sizes[all.indexOf(label)]);
  const axes = (term: Term, some: string[]) => attr.ints(some.map((l) => term.labels.indexOf(l)));
  const type = tensorType(tensorOf(op.results[0]).dtype, shape);
  const value = b.op("dot_general", [lhs.value, rhs.value], type, {
    dot_dimension_numbers: attr.struct("stablehlo.dot", {
      lhs_batching_dimensions: axes(lhs, batch),
      rhs_batching_dimensions: axes(rhs, batch),
      lhs_contracting_dimensions: axes(lhs, summed),
      rhs_contracting_dimensions: axes(rhs, summed),
    }),
  });
  return { value, labels };
}

export const lowerEinsum: Rewrite = (op, b) => {
  const { terms, output } = parse(op);
  const [lhs, rhs] = terms.map((term, i) =>
    simplify(b, term, [...output, ...(terms[1 - i]?.labels ?? [])]),
  );
  const { value, labels } = rhs ? contract(b, op, lhs, rhs, output) : lhs;
  const type = tensorOf(op.results[0]);
  const permutation = attr.ints(output.map((label) => labels.indexOf(label)));
  return [b.op("transpose", [convert(b, value, type.dtype)], type, { permutation })];
};
