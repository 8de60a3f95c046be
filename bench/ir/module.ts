const ROWS = "tensor<?x8xf32>";
const SIZE = "tensor<1xi32>";

/** One layer as JAX exports it with a symbolic batch, size arithmetic and locations included. */
function layer(i: number): string[] {
  const v = (n: number): string => `%${20 * i + n}`;
  const x = i === 0 ? "%arg0" : v(-1);
  const shape = (at: number): string[] => [
    `${v(at)} = stablehlo.convert %size : (tensor<i64>) -> tensor<i32>`,
    `${v(at + 1)} = stablehlo.reshape ${v(at)} : (tensor<i32>) -> ${SIZE}`,
    `${v(at + 2)} = stablehlo.concatenate ${v(at + 1)}, %width, dim = 0 : (${SIZE}, ${SIZE}) -> tensor<2xi32>`,
  ];
  return [
    `${v(0)} = stablehlo.dot_general ${x}, %arg1, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (${ROWS}, tensor<8x8xf32>) -> ${ROWS}`,
    `${v(1)} = stablehlo.constant dense<${(1 + i / 4096).toExponential(6)}> : tensor<f32>`,
    ...shape(2),
    `${v(5)} = stablehlo.dynamic_broadcast_in_dim ${v(1)}, ${v(4)}, dims = [] : (tensor<f32>, tensor<2xi32>) -> ${ROWS}`,
    `${v(6)} = stablehlo.multiply ${v(0)}, ${v(5)} : ${ROWS}`,
    `${v(7)} = stablehlo.tanh ${v(6)} : ${ROWS}`,
    `${v(8)} = stablehlo.add ${v(7)}, ${x} : ${ROWS}`,
    `${v(9)} = stablehlo.multiply ${v(8)}, ${v(8)} : ${ROWS}`,
    `${v(10)} = stablehlo.reduce(${v(9)} init: %zero) applies stablehlo.add across dimensions = [1] : (${ROWS}, tensor<f32>) -> tensor<?xf32>`,
    `${v(11)} = stablehlo.rsqrt ${v(10)} : tensor<?xf32>`,
    ...shape(12),
    `${v(15)} = stablehlo.dynamic_broadcast_in_dim ${v(11)}, ${v(14)}, dims = [0] : (tensor<?xf32>, tensor<2xi32>) -> ${ROWS}`,
    `${v(16)} = stablehlo.multiply ${v(8)}, ${v(15)} : ${ROWS}`,
    `${v(17)} = stablehlo.compare GT, ${v(16)}, ${v(7)}, FLOAT : (${ROWS}, ${ROWS}) -> tensor<?x8xi1>`,
    `${v(18)} = stablehlo.select ${v(17)}, ${v(16)}, ${v(7)} : tensor<?x8xi1>, ${ROWS}`,
    `${v(19)} = stablehlo.negate ${v(18)} : ${ROWS}`,
  ].map((op, line) => `    ${op} loc(#loc${line})`);
}

/** The text of a module with `ops` lines of ops and one placeholder, `d0`. */
export function layeredModule(ops: number): string {
  const layers = Array.from({ length: ops / 20 }, (_, i) => layer(i).join("\n"));
  const aliases = Array.from({ length: 20 }, (_, i) => `#loc${i} = loc("model.py":${i + 1}:4)`);
  return `module @layers {
  func.func public @main(%arg0: ${ROWS}, %arg1: tensor<8x8xf32>) -> ${ROWS} {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %width = stablehlo.constant dense<8> : ${SIZE}
    %rows = stablehlo.get_dimension_size %arg0, dim = 0 : (${ROWS}) -> tensor<i32>
    %size = stablehlo.convert %rows : (tensor<i32>) -> tensor<i64>
${layers.join("\n")}
    return %${ops - 1} : ${ROWS}
  }
}
${aliases.join("\n")}
`;
}
