import type { Builder } from "../../build/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import type { Op, Value } from "../../core/module.ts";
import { dimsOf, tensorOf } from "../../core/sized.ts";
import { einsumLabels } from "../../ops/einsum-labels.ts";
import { attributesOf } from "../../ops/registry.ts";
import type { Rewrite } from "../../build/rewrite.ts";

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

/** Takes the diagonal over repeated labels, and sums over the labels that nothing else needs. */
function simplify(b: Builder, { value, labels }: Term, needed: readonly string[]): Term {
  let masked = value;
  const positions = (axis: number) => b.iota("i64", dimsOf(value), axis);
  labels.forEach((label, axis) => {
    const first = labels.indexOf(label);
    if (first === axis) return;
    masked = b.select(b.compare("EQ", positions(first), positions(axis)), masked, 0);
  });
  const keep = (label: string, axis: number) =>
    needed.includes(label) && labels.indexOf(label) === axis;
  const dropped = labels.flatMap((label, axis) => (keep(label, axis) ? [] : [axis]));
  return { value: b.sum(masked, dropped), labels: labels.filter(keep) };
}

function contract(b: Builder, op: Op, lhs: Term, rhs: Term, output: readonly string[]): Term {
  const shared = lhs.labels.filter((label) => rhs.labels.includes(label));
  const batch = shared.filter((label) => output.includes(label));
  const summed = shared.filter((label) => !output.includes(label));
  const free = [...lhs.labels, ...rhs.labels].filter((label) => !shared.includes(label));
  const [[lhsBatching, lhsContracting], [rhsBatching, rhsContracting]] = [lhs, rhs].map(
    ({ labels }) => [batch, summed].map((some) => some.map((label) => labels.indexOf(label))),
  );
  const numbers = { lhsBatching, rhsBatching, lhsContracting, rhsContracting };
  return {
    value: b.dot(lhs.value, rhs.value, numbers, tensorOf(op.results[0]).dtype),
    labels: [...batch, ...free],
  };
}

export const lowerEinsum: Rewrite = (op, b) => {
  const { terms, output } = parse(op);
  const [lhs, rhs] = terms.map((term, i) =>
    simplify(b, term, [...output, ...(terms[1 - i]?.labels ?? [])]),
  );
  const { value, labels } = rhs ? contract(b, op, lhs, rhs, output) : lhs;
  const permutation = output.map((label) => labels.indexOf(label));
  return [b.transpose(b.convert(value, tensorOf(op.results[0]).dtype), permutation)];
};
