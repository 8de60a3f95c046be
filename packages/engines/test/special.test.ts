import { describe, expect, test } from "vitest";
import { complex, SPECIAL_BINARY, SPECIAL_UNARY } from "../src/special/index.ts";
import reference from "./fixtures/special-values.json";

const real = (name) => SPECIAL_UNARY[`chlo.${name}`] ?? SPECIAL_BINARY[`chlo.${name}`];

function call(name, args) {
  const out = new Float64Array(2);
  Reflect.get(complex, name)(...args, out, 0);
  return [...out];
}

describe("real functions against mpmath", () => {
  test.each(Object.entries(reference.real))("%s is within 8 epsilons", (name, rows) => {
    for (const [args, [expected]] of rows) {
      const error = Math.abs(real(name)(...args) - expected) / Math.abs(expected);
      expect(error / Number.EPSILON, `${name}(${args.join()})`).toBeLessThan(8);
    }
  });

  test.each([
    ["erf", [-0], -0],
    ["erf", [-Infinity], -1],
    ["erf", [NaN], NaN],
    ["erfc", [Infinity], 0],
    ["erfc", [-Infinity], 2],
    ["erf_inv", [-1], -Infinity],
    ["erf_inv", [1.5], NaN],
    ["lgamma", [0], Infinity],
    ["lgamma", [-3], Infinity],
    ["lgamma", [-Infinity], Infinity],
    ["lgamma", [1], 0],
    ["lgamma", [2], 0],
    ["digamma", [0], NaN],
    ["digamma", [-2], NaN],
    ["digamma", [Infinity], Infinity],
    ["bessel_i1e", [Infinity], 0],
    ["zeta", [1, 3], Infinity],
    ["zeta", [0.5, 3], NaN],
    ["zeta", [2, -3], Infinity],
    ["zeta", [3, -3], NaN],
    ["zeta", [2.5, -0.5], NaN],
    ["zeta", [1e300, 1], 1],
    ["zeta", [Infinity, 2], 0],
    ["polygamma", [1.5, 2], NaN],
    ["polygamma", [1e15, 1], -Infinity],
  ])("%s(%s) is %s", (name, args, expected) => {
    expect(real(name)(...args)).toBe(expected);
  });
});

describe("complex functions against mpmath", () => {
  // Their real and imaginary parts cancel separately, so only the whole is accurate.
  const normwise = ["pow", "atan2", "divide", "logistic", "expm1"];

  test.each(Object.entries(reference.complex))("%s is within 8 epsilons", (name, rows) => {
    for (const [args, expected] of rows) {
      const largest = Math.max(...expected.map(Math.abs));
      call(name, args).forEach((part, i) => {
        const size = normwise.includes(name) ? largest : Math.abs(expected[i]);
        const error = Math.abs(part - expected[i]) / Math.max(size, 2 ** -1022);
        expect(error / Number.EPSILON, `${name}(${args.join()})[${i}]`).toBeLessThan(8);
      });
    }
  });

  test.each([
    ["sqrt", [-4, -0], [0, -2]],
    ["sqrt", [-Infinity, 1], [0, Infinity]],
    ["sqrt", [NaN, Infinity], [Infinity, Infinity]],
    ["log", [-1, -0], [0, -Math.PI]],
    ["log", [0, 0], [-Infinity, 0]],
    ["exp", [Infinity, 0], [Infinity, 0]],
    ["tanh", [1000, 1], [1, 0]],
    ["divide", [1, -1, 0, 0], [Infinity, -Infinity]],
    ["divide", [1, 1, Infinity, Infinity], [0, 0]],
    ["pow", [0, 0, 0, 0], [1, 0]],
    ["pow", [0, 0, 2, 1], [0, 0]],
    ["sign", [0, 0], [0, 0]],
    ["sign", [NaN, 1], [NaN, NaN]],
    ["atanh", [1, 0], [Infinity, 0]],
  ])("%s(%s) is %s", (name, args, expected) => {
    expect(call(name, args)).toEqual(expected);
  });

  test("abs neither overflows nor underflows", () => {
    expect(complex.abs(3 * 2 ** 1020, 4 * 2 ** 1020)).toBe(5 * 2 ** 1020);
    expect(complex.abs(3 * 2 ** -1070, -4 * 2 ** -1070)).toBe(5 * 2 ** -1070);
    expect(complex.abs(NaN, -Infinity)).toBe(Infinity);
  });
});
