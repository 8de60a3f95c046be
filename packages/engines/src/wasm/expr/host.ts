import { SPECIAL_BINARY, SPECIAL_UNARY } from "../../special/index.ts";
import type { Import } from "../binary/module.ts";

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

export const MATH = Object.fromEntries(
  Object.entries(HOST_FUNCTIONS).map(([name, { f }]) => [name, f]),
);

export const HOST_IMPORTS: readonly Import[] = Object.entries(HOST_FUNCTIONS).map(
  ([name, { arity }]) => ({
    module: "math",
    name,
    parameters: arity === 1 ? ["f64"] : ["f64", "f64"],
    results: ["f64"],
  }),
);

/** The function's index in a module. */
export function hostIndex(name: string): number {
  return HOST_IMPORTS.findIndex((entry) => entry.name === name);
}
