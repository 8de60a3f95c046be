import { SPECIAL_BINARY, SPECIAL_UNARY } from "../../special/index.ts";

type Binary = (x: number, y: number) => number;

function withArity(arity: number, functions: Readonly<Record<string, Binary | undefined>>) {
  return Object.entries(functions).map(([name, f]) => [name, { arity, f: f! }] as const);
}

/** Functions of f64 that kernels call one element at a time, by the op that they compute. */
export const HOST_FUNCTIONS: Readonly<Record<string, { arity: number; f: Binary }>> =
  Object.fromEntries([
    ...withArity(1, {
      ...SPECIAL_UNARY,
      "stablehlo.cbrt": Math.cbrt,
      "stablehlo.cosine": Math.cos,
      "stablehlo.sine": Math.sin,
      "stablehlo.tan": Math.tan,
    }),
    ...withArity(2, {
      ...SPECIAL_BINARY,
      "stablehlo.atan2": Math.atan2,
      "stablehlo.remainder": (x, y) => x % y,
    }),
  ]);

const math = Object.fromEntries(Object.entries(HOST_FUNCTIONS).map(([name, { f }]) => [name, f]));

export function instantiate(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
): Promise<WebAssembly.Instance> {
  return WebAssembly.instantiate(module, { host: { memory }, math });
}
