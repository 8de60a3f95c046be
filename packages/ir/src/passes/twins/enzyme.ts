import { type Op, type Region, type Value, yielded } from "../../core/module.ts";
import { dimsOf, sizedValue, tensorOf } from "../../core/sized.ts";
import { product } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { type AttributesOf, hasTrait, literalOf } from "../../ops/registry.ts";
import { Copier } from "../copier.ts";
import type { Twin, Twinning } from "./site.ts";

function isPointwise({ arguments: args, ops }: Region): boolean {
  const isScalar = ({ type }: Value) => type.kind === "tensor" && type.shape.length === 0;
  const suits = (op: Op) => hasTrait(op, "elementwise") || literalOf(op) !== undefined;
  return (
    args.every(isScalar) && ops.slice(0, -1).every((op) => suits(op) && op.results.every(isScalar))
  );
}

/** The same ops, on whole tensors. */
function widened({ b, operands }: Twinning, body: Region, batch: readonly Dim[]): Value[] {
  const wide = new Map(operands().map((value, i) => [body.arguments[i], value]));
  const use = (value: Value): Value => wide.get(value) ?? value;
  for (const op of body.ops.slice(0, -1)) {
    const result = sizedValue(tensorOf(op.results[0]), op.operands.length > 0 ? batch : []);
    b.push(op.name, op.operands.map(use), [result], op.attributes);
    wide.set(op.results[0], b.broadcast(result, batch));
  }
  return yielded(body).map(use);
}

/** A loop over the flattened batch. */
function looped({ b, operands, results }: Twinning, body: Region, batch: readonly Dim[]): Value[] {
  const count = product(batch);
  const rows = (value: Value) => [count, ...dimsOf(value).slice(batch.length)];
  const inputs = operands().map((value) => b.reshape(value, rows(value)));
  const empty = results.map((value) => b.splat(tensorOf(value).dtype, rows(value), 0));
  const outputs =
    count === 0
      ? empty
      : b.repeat(count, empty, (c, i, filled) =>
          new Copier()
            .run(
              c,
              body,
              inputs.map((input) => c.row(input, i)),
            )
            .map((row, k) => c.withRow(filled[k], i, row)),
        );
  return outputs.map((value, k) => b.reshape(value, dimsOf(results[k])));
}

export const batchTwin: Twin<AttributesOf<"enzyme.batch">> = (t, { batchShape }) => {
  const body = t.calleeBody();
  const batch = t.results.slice(0, 1).flatMap(dimsOf).slice(0, batchShape.length);
  return isPointwise(body) ? widened(t, body, batch) : looped(t, body, batch);
};
