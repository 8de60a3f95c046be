import { attr } from "../core/attributes.ts";
import type { Builder } from "../core/builder.ts";
import { field } from "../core/fields.ts";
import { type Region, type Value, yielded } from "../core/module.ts";
import { staticTensor, type StaticTensorType, tensorType } from "../core/types.ts";
import { product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { Copier } from "../passes/copier.ts";
import { compare } from "../passes/size-ops.ts";
import { ANY, define, type Refining, tensor } from "./definition.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { attributes, functionType, operandsInParentheses, symbol } from "./syntax/pieces.ts";

// Reactant's broadcast: a function applied at every index of some leading axes.

const POINTWISE = new Set<string>(ELEMENTWISE.map(({ name }) => name));

function isPointwise({ arguments: args, ops }: Region): boolean {
  const isScalar = ({ type }: Value): boolean => type.kind === "tensor" && type.shape.length === 0;
  const suits = (name: string): boolean => POINTWISE.has(name) || name === "stablehlo.constant";
  return (
    args.every(isScalar) &&
    ops.slice(0, -1).every((op) => suits(op.name) && op.results.every(isScalar))
  );
}

/** The same ops, on whole tensors. */
function widened({ op, b }: Refining, body: Region, shape: readonly number[]): Value[] {
  const wide = new Map(body.arguments.map((value, i) => [value, op.operands[i]]));
  const use = (value: Value): Value => wide.get(value) ?? value;
  for (const {
    name,
    operands,
    results: [result],
    attributes: own,
  } of body.ops.slice(0, -1)) {
    const type = { ...staticTensor(result.type), shape };
    const settings =
      own.value?.kind === "dense" ? { value: { ...own.value, type, splat: true } } : own;
    wide.set(result, b.add(name, operands.map(use), [type], settings)[0]);
  }
  return yielded(body).map(use);
}

/** A loop over the flattened batch. */
function looped({ op, b, types }: Refining, body: Region, batch: readonly number[]): Value[] {
  const count = Number(product(batch));
  const rows = (type: StaticTensorType, length: number): StaticTensorType => ({
    ...type,
    shape: [length, ...type.shape.slice(batch.length)],
  });
  const inputs = op.operands.map((value) =>
    b.op("reshape", [value], rows(staticTensor(value.type), count)),
  );
  const start = [
    b.splat("i64", [], 0),
    ...types.map((type) => b.splat(type.dtype, rows(type, count).shape, 0)),
  ];
  const carried = start.map(({ type }) => type);
  const step = (inner: Builder, [i, ...outputs]: Value[]): Value[] => {
    const at = ({ type }: Value): Value[] =>
      staticTensor(type).shape.map((_, axis) => (axis === 0 ? i : inner.splat("i64", [], 0)));
    const row = ({ type }: Value): StaticTensorType => ({
      ...staticTensor(type),
      shape: staticTensor(type).shape.with(0, 1),
    });
    const args = inputs.map((input, k) => {
      const slice = inner.op("dynamic_slice", [input, ...at(input)], row(input), {
        slice_sizes: attr.ints(row(input).shape),
      });
      return inner.op("reshape", [slice], body.arguments[k].type);
    });
    const updated = new Copier().run(inner, body, args).map((value, k) => {
      const update = inner.op("reshape", [value], row(outputs[k]));
      return inner.op(
        "dynamic_update_slice",
        [outputs[k], update, ...at(outputs[k])],
        outputs[k].type,
      );
    });
    return [inner.op("add", [i, inner.splat("i64", [], 1)], tensorType("i64", [])), ...updated];
  };
  const condition = b.region(carried, (inner, [i]) => [
    compare(inner, "LT", i, inner.splat("i64", [], count)),
  ]);
  const [, ...outputs] =
    count === 0
      ? start
      : b.add("stablehlo.while", start, carried, {}, [condition, b.region(carried, step)]);
  return outputs.map((value, k) => b.op("reshape", [value], types[k]));
}

export const enzymeBatch = define({
  name: "enzyme.batch",
  attributes: { callee: field.symbol("fn"), batchShape: field.ints("batch_shape") },
  operands: ANY,
  results: ANY,
  syntax: [symbol("fn"), operandsInParentheses, attributes, functionType],
  infer(c, { callee, batchShape: stated }) {
    const inputs = c.tensors();

    // After an edit by hand the operands hold the placeholder, and the attribute the old size.
    const batch = inputs.reduce<readonly Dim[]>(
      (all, { shape }) =>
        c.equalSizes(all, shape.slice(0, stated.length), "its operands' batch axes"),
      inputs[0]?.shape.slice(0, stated.length) ?? stated,
    );
    c.check(batch.length === stated.length, "its operands must start with the batch axes");
    const samples = inputs.map((input) => tensor(input, input.shape.slice(batch.length)));
    return c.call(callee, samples).map((shape, i) => {
      const sample = c.asTensor(shape, `result ${i} of its function`);
      return tensor(sample, [...batch, ...sample.shape]);
    });
  },
  refine(r, { batchShape }) {
    const body = r.calleeBody();
    const batch = r.types[0]?.shape.slice(0, batchShape.length) ?? [];
    return isPointwise(body) ? widened(r, body, batch) : looped(r, body, batch);
  },
  repeats: ({ results: [first = []] }, { batchShape }) =>
    product(first.slice(0, batchShape.length)),
});
