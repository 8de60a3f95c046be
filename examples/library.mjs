// Lifts fixed-size exports of a mean, and runs the result at a size between them.
import { infer, lift, read, refine, run } from "hlo-refinery";

const exportAt = (n) => `
func.func @main(%x: tensor<${n}xf64> loc("x")) -> tensor<f64> {
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<${n}xf64>, tensor<f64>) -> tensor<f64>
  %count = stablehlo.constant dense<${n}.0> : tensor<f64>
  %mean = stablehlo.divide %sum, %count : tensor<f64>
  return %mean : tensor<f64>
}`;

const { model } = await lift(
  [3, 10, 47, 1000].map((n) => ({ model: read(exportAt(n)), sizes: { n } })),
);
console.log("Shape of x:", infer(model).arguments[0].shape.join());
console.log("At n = 1000:", /tensor<\w+>/.exec(refine(model, { n: 1000 }))[0]);

const x = { dtype: "f64", shape: [4], data: [1, 2, 3, 10] };
const { results } = await run(model, { inputs: { x } });
console.log("Mean:", results[0].data[0]);
