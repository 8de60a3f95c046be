import { field } from "../core/fields.ts";
import { product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { ANY, define, tensor } from "./definition.ts";
import { attributes, functionType, operandsInParentheses, symbol } from "./syntax/pieces.ts";

// Reactant's broadcast: a function applied at every index of some leading axes.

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
  repeats: ({ results: [first = []] }, { batchShape }) =>
    product(first.slice(0, batchShape.length)),
});
