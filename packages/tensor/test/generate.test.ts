import { expect, test } from "vitest";
import { defaultGenerator, type DType, generate, statistics, toValues } from "../src/index.ts";

const normal = { kind: "normal", mean: 2, std: 3 } as const;

test("a seed's values never change, since links store only the seed", () => {
  expect(toValues(generate({ kind: "bits" }, "ui32", [3], 7))).toMatchInlineSnapshot(`
    [
      3274240587,
      1979867659,
      290277469,
    ]
  `);
  expect(generate(normal, "f64", [4], 1)).not.toEqual(generate(normal, "f64", [4], 2));
});

test("distributions have their moments and ends", () => {
  const { mean, std } = statistics(generate(normal, "f64", [40_000], 0));
  expect(mean).toBeCloseTo(2, 1);
  expect(std).toBeCloseTo(3, 1);
  const dice = toValues(generate({ kind: "uniform", min: 1, max: 3 }, "i64", [100], 0));
  expect(new Set(dice)).toEqual(new Set([1n, 2n, 3n]));
  expect(toValues(generate({ kind: "linspace", min: 1, max: 2 }, "f64", [3], 0))).toEqual([
    1, 1.5, 2,
  ]);
  expect(toValues(generate({ kind: "identity" }, "i8", [2, 2, 2], 0)).join("")).toBe("10011001");
});

test("positive-definite matrices are symmetric and diagonally dominant", () => {
  const a = toValues(generate({ kind: "positive-definite" }, "f64", [2, 5, 5], 3)) as number[];
  for (const base of [0, 25]) {
    for (let i = 0; i < 5; i++) {
      const row = a.slice(base + 5 * i, base + 5 * i + 5);
      expect(row).toEqual(row.map((_, j) => a[base + 5 * j + i]));
      expect(2 * row[i]).toBeGreaterThan(row.reduce((x, y) => x + y));
    }
  }
});

test("a constant that the type cannot hold is refused", () => {
  expect(() => generate({ kind: "constant", value: 2.5 }, "i32", [], 0)).toThrow(
    /2.5 does not fit/,
  );
  expect(() => generate({ kind: "constant", value: 300 }, "i8", [], 0)).toThrow(/-128 to 127/);
});

test("defaults suit physics inputs", () => {
  const range = (name: string, dtype: DType, shape: number[]) =>
    statistics(generate(defaultGenerator(name, dtype, shape.length), dtype, shape, 0));
  expect(range("state['particleMasses']", "f64", [500]).min).toBeGreaterThan(0);
  expect(range("dt", "f64", []).max).toBe(0.01);
  expect(range("n_steps", "i32", []).max).toBe(10);
  expect(range("indices", "i32", [500])).toMatchObject({ min: 0, max: 1 });
  expect(range("rng_key", "ui32", [2]).min).toBeGreaterThan(1000);
  expect(range("spins", "i8", [20, 20])).toMatchObject({ min: -1, max: 1 });
  expect(range("positions", "f64", [500, 3]).min).toBeLessThan(0);
});
