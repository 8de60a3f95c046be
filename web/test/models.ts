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

/** `counts = amplitude * exp(-rate * t)`, and their `total`. */
export const DECAY = `module @decay {
  func.func @main(%t: tensor<?xf64> loc("t"), %amplitude: tensor<f64> loc("amplitude"), %rate: tensor<f64> loc("rate")) -> (tensor<?xf64> {jax.result_info = "result.counts"}, tensor<f64> {jax.result_info = "result.total"}) {
    %power = chlo.broadcast_multiply %t, %rate : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %minus = stablehlo.negate %power : tensor<?xf64>
    %left = stablehlo.exponential %minus : tensor<?xf64>
    %counts = chlo.broadcast_multiply %left, %amplitude : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %total = stablehlo.reduce(%counts init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<?xf64>, tensor<f64>) -> tensor<f64>
    return %counts, %total : tensor<?xf64>, tensor<f64>
  }
}`;

/** Rows of t, counts and their error. */
export const DECAYS = [
  40.17, 30.08, 22.15, 15.42, 12.68, 9.26, 6.18, 5.39, 3.96, 2.97, 2.02, 2.05,
].map((counts, i) => [i / 2, counts, (50 + 5 * i) / 100]);

/**
 * From SciPy 1.17.1's `curve_fit` of those, starting at (1, 1), with the exact Jacobian,
 * `absolute_sigma=True` and `xtol = ftol = 1e-15`.
 */
export const SCIPY = {
  amplitude: { value: 40.211724639111786, error: 0.44265529481115684 },
  rate: { value: 0.5979000330274584, error: 0.014121829186905263 },
  correlation: 0.5580485858426577,
  chi2: 4.2533379669146445,
};
