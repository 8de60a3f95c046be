import { fromValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { judge, toleranceFor } from "../src/agreement.ts";

/** Whether `theirs` passes for what the function gives. */
async function verdict(dtype, model, x, theirs, stated?) {
  const tensor = (values) => fromValues(dtype, [values.length], values);
  const run = async ([input]) => [tensor(model([...input.data]))];
  const inputs = [tensor(x)];
  const expected = { name: "r", tensor: tensor(theirs), ...toleranceFor(tensor(theirs), stated) };
  return (await judge({ inputs, results: await run(inputs) }, [expected], run))[0];
}

const same = (x) => x;
const f32 = Math.fround;

test.each([
  ["f32", [1e6, 2, 3], [1e6, -2, -3]],
  ["f32", [1e12, 1e12, 2], [1e12, 1e12, 2.01]],
  ["f64", [1e12, 2, 3], [1e12, 2, 3.1]],
  ["f64", [1e-30, 0], [1.001e-30, 0]],
  ["f32", [1e-6], [0]],
  ["f64", [1, NaN], [1, 1]],
])("%s %j is not %j", async (dtype, ours, theirs) => {
  expect((await verdict(dtype, same, ours, ours)).equal).toBe(true);
  expect((await verdict(dtype, same, ours, theirs)).equal).toBe(false);
});

test("what is left of a cancelling sum may differ by the rounding of its terms, and no more", async () => {
  const model = ([a, b, c]) => [a, f32(f32(a + b) - c)];
  const x = [1e6, 0.3, 1e6];
  expect((await verdict("f32", model, x, [1e6, 0.3])).equal).toBe(true);
  expect((await verdict("f32", model, x, [1e6, 30])).equal).toBe(false);
});

test("a result that is all rounding passes, but not one that is all chaos", async () => {
  const total = ([a, b, c]) => [a + b + c];
  expect((await verdict("f64", total, [0.1, 0.2, -0.3], [2.8e-17])).equal).toBe(true);
  const logistic = ([x]) => [Array.from({ length: 200 }).reduce((y) => 3.9 * y * (1 - y), x)];
  expect(await verdict("f64", logistic, [0.3], [0.5])).toMatchObject({
    equal: false,
    message: expect.stringContaining("too sensitive"),
  });
});

test("an author's own tolerance is taken as it stands", async () => {
  expect((await verdict("f32", same, [1e6, 2], [1e6, -2], { atol: 5 })).equal).toBe(true);
  expect((await verdict("f64", same, [1, 2], [1, 2 + 1e-12], { rtol: 0, atol: 0 })).equal).toBe(
    false,
  );
});
