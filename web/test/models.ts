/** It takes (x, v) and returns (v, x), and `t` counts the time. */
export const spring = (dt = "0.375") => `module @spring {
  func.func @main(%x: tensor<?xf64> loc("x"), %v: tensor<?xf64> loc("v"), %k: tensor<f64> loc("k"), %t: tensor<f64> loc("t")) -> (tensor<?xf64> {jax.result_info = "result.v"}, tensor<?xf64> {jax.result_info = "result.x"}, tensor<f64> {jax.result_info = "result.t"}, tensor<f64> {jax.result_info = "result.pull"}) {
    %dt = stablehlo.constant dense<${dt}> : tensor<f64>
    %force = chlo.broadcast_multiply %x, %k : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %v1 = stablehlo.subtract %v, %force : tensor<?xf64>
    %move = chlo.broadcast_multiply %v1, %dt : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %x1 = stablehlo.add %x, %move : tensor<?xf64>
    %t1 = stablehlo.add %t, %dt : tensor<f64>
    %pull = stablehlo.multiply %k, %t1 : tensor<f64>
    return %v1, %x1, %t1, %pull : tensor<?xf64>, tensor<?xf64>, tensor<f64>, tensor<f64>
  }
}
`;

/** The same step, worked out without Refinery. Scalars are lists of one. */
export function springStep({ x, v, k: [k], t: [t] }, dt = 0.375) {
  const v1 = v.map((each, i) => each - x[i] * k);
  return { v: v1, x: x.map((each, i) => each + v1[i] * dt), t: [t + dt], pull: [k * (t + dt)] };
}

export const value = (text) => ({ kind: "value", text: String(text) });
export const formula = (text) => ({ kind: "formula", formula: text, seed: 0 });
