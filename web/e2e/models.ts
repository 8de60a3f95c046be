// Modules small enough to work out by hand.

/** `scaled = gain * x` and `total = sum(scaled)`. */
export const SCALE = `module @scale {
  func.func @main(%x: tensor<?xf64> loc("x"), %gain: tensor<f64> loc("gain")) -> (tensor<?xf64> {jax.result_info = "result.x"}, tensor<f64> {jax.result_info = "result.total"}) {
    %scaled = chlo.broadcast_multiply %x, %gain : (tensor<?xf64>, tensor<f64>) -> tensor<?xf64>
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %total = stablehlo.reduce(%scaled init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<?xf64>, tensor<f64>) -> tensor<f64>
    return %scaled, %total : tensor<?xf64>, tensor<f64>
  }
}
`;

/** Returns its argument, so that any array can be plotted. */
export const identity = (type: string) => `module @identity {
  func.func @main(%x: tensor<${type}> loc("x")) -> (tensor<${type}> {jax.result_info = "result.y"}) {
    return %x : tensor<${type}>
  }
}
`;

/**
 * Each of 10 iterations lowers the levels by 1 and adds up their square roots. With the levels
 * `[20, 6.5, 30]`, element 1 is first negative in iteration 6. The logarithm's NaN is masked.
 */
export const DRAIN = `module @drain {
  func.func @main(%levels: tensor<3xf64> loc("levels")) -> (tensor<3xf64> {jax.result_info = "result.sum"}) {
    %zeros = stablehlo.constant dense<0.0> : tensor<3xf64>
    %minus = stablehlo.negate %levels : tensor<3xf64>
    %logs = stablehlo.log %minus : tensor<3xf64>
    %defined = stablehlo.compare GT, %minus, %zeros : (tensor<3xf64>, tensor<3xf64>) -> tensor<3xi1>
    %start = stablehlo.select %defined, %logs, %zeros : tensor<3xi1>, tensor<3xf64>
    %first = stablehlo.constant dense<0> : tensor<i32>
    %end:3 = stablehlo.while(%i = %first, %level = %levels, %sum = %start) : tensor<i32>, tensor<3xf64>, tensor<3xf64>
    cond {
      %ten = stablehlo.constant dense<10> : tensor<i32>
      %more = stablehlo.compare LT, %i, %ten : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %ones = stablehlo.constant dense<1.0> : tensor<3xf64>
      %lower = stablehlo.subtract %level, %ones : tensor<3xf64>
      %flow = func.call @outflow(%lower) : (tensor<3xf64>) -> tensor<3xf64>
      %added = stablehlo.add %sum, %flow : tensor<3xf64>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %lower, %added : tensor<i32>, tensor<3xf64>, tensor<3xf64>
    }
    return %end#2 : tensor<3xf64>
  }
  func.func private @outflow(%h: tensor<3xf64>) -> tensor<3xf64> {
    %root = stablehlo.sqrt %h : tensor<3xf64> loc("tanks.py":17:8)
    return %root : tensor<3xf64>
  }
}
`;

/** `(x + 1e8) - 1e8`, which single precision cannot do. */
export const CANCEL = `module @cancel {
  func.func @main(%x: tensor<3xf64> loc("x")) -> (tensor<3xf64> {jax.result_info = "result.back"}) {
    %big = stablehlo.constant dense<1.0e8> : tensor<3xf64>
    %up = stablehlo.add %x, %big : tensor<3xf64>
    %back = stablehlo.subtract %up, %big : tensor<3xf64>
    return %back : tensor<3xf64>
  }
}
`;

/** `tanh(a @ w)` for `a` of `[d0, 32]` and `w` of `[32, 16]`. */
export const LAYER = `module @layer {
  func.func @main(%a: tensor<?x32xf32> loc("a"), %w: tensor<32x16xf32> loc("w")) -> tensor<?x16xf32> {
    %product = stablehlo.dot_general %a, %w, contracting_dims = [1] x [0] : (tensor<?x32xf32>, tensor<32x16xf32>) -> tensor<?x16xf32>
    %out = stablehlo.tanh %product : tensor<?x16xf32>
    return %out : tensor<?x16xf32>
  }
}
`;

/** Counts up to its argument, and never ends for a negative one. */
export const COUNT = `module @count {
  func.func @main(%limit: tensor<i64> loc("limit")) -> (tensor<i64> {jax.result_info = "result.count"}) {
    %zero = stablehlo.constant dense<0> : tensor<i64>
    %end = stablehlo.while(%i = %zero) : tensor<i64>
    cond {
      %more = stablehlo.compare NE, %i, %limit : (tensor<i64>, tensor<i64>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %one = stablehlo.constant dense<1> : tensor<i64>
      %next = stablehlo.add %i, %one : tensor<i64>
      stablehlo.return %next : tensor<i64>
    }
    return %end : tensor<i64>
  }
}
`;
