import {
  COMPLEX_BINARY,
  COMPLEX_UNARY,
  SPECIAL_BINARY,
  SPECIAL_UNARY,
} from "../../special/index.ts";
import type { Import } from "../binary/module.ts";

type HostFunction = (a: number, b: number, c: number, d: number) => number;

function withArity(arity: number, functions: Readonly<Record<string, HostFunction | undefined>>) {
  return Object.entries(functions).map(([name, f]) => [name, { arity, f: f! }] as const);
}

const parts = new Float64Array(2);

/** The real and the imaginary part are two functions, named for the op with a 0 or a 1. */
function complexParts(part: number) {
  return [
    ...Object.entries(COMPLEX_UNARY).flatMap(([name, f]) =>
      withArity(2, { [`${name} ${part}`]: (a, b) => (f!(a, b, parts, 0), parts[part]) }),
    ),
    ...Object.entries(COMPLEX_BINARY).flatMap(([name, f]) =>
      withArity(4, {
        [`${name} ${part}`]: (a, b, c, d) => (f!(a, b, c, d, parts, 0), parts[part]),
      }),
    ),
  ];
}

/** Functions of f64 that kernels call one element at a time, by the op that they compute. */
export const HOST_FUNCTIONS: Readonly<Record<string, { arity: number; f: HostFunction }>> =
  Object.fromEntries([
    ...withArity(1, {
      ...SPECIAL_UNARY,
      "stablehlo.cosine": Math.cos,
      "stablehlo.sine": Math.sin,
      "stablehlo.tan": Math.tan,
    }),
    ...withArity(2, {
      ...SPECIAL_BINARY,
      "stablehlo.atan2": Math.atan2,
      "stablehlo.remainder": (x, y) => x % y,
    }),
    ...[0, 1].flatMap(complexParts),
  ]);

export const MATH = Object.fromEntries(
  Object.entries(HOST_FUNCTIONS).map(([name, { f }]) => [name, f]),
);

export const HOST_IMPORTS: readonly Import[] = Object.entries(HOST_FUNCTIONS).map(
  ([name, { arity }]) => ({
    module: "math",
    name,
    parameters: Array.from({ length: arity }, () => "f64" as const),
    results: ["f64"],
  }),
);

/** The function's index in a module. */
export function hostIndex(name: string): number {
  return HOST_IMPORTS.findIndex((entry) => entry.name === name);
}
