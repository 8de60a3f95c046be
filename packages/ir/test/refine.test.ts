import { refine } from "@refinery/ir";
import { expect, test } from "vitest";
import { textOf } from "./formats/helpers.ts";
import { main, refinedText, valid } from "./helpers.ts";

const V = "tensor<?xf32>";
const I = "tensor<i32>";
const SIZE = `%n = stablehlo.get_dimension_size %a, dim = 0 : (${V}) -> ${I}`;

test("an export loses its placeholders, assertions and size arithmetic", () => {
  const text = refinedText(textOf("models/nbody/model.mlir"), { n: 5 });
  expect(text).toContain("tensor<5x5x3xf64>");
  expect(text).not.toMatch(/\?|shape_assertion|dynamic_broadcast|get_dimension_size/);
});

test("sizes past 2^31 stay exact, though the export computes them in i32", () => {
  expect(refinedText(textOf("models/nbody/model.mlir"), { n: 2 ** 31 + 1 })).toContain(
    "tensor<2147483649x2147483649x3xf64>",
  );
});

test("a size that overflows where it is used as data gets a warning", () => {
  const analysis = valid(
    main(`%a: ${V}`, I, `${SIZE}\n%0 = stablehlo.multiply %n, %n : ${I}\nreturn %0 : ${I}`),
  );
  expect(refine(analysis, { d0: 46_340 }).notes).toEqual([]);
  expect(refine(analysis, { d0: 46_341 }).notes).toMatchObject([
    { code: "integer-overflow", message: expect.stringContaining("2147488281") },
  ]);
});

test("a helper is made once for each shape that it is called at", () => {
  const call = (x) => `call @f(${x}) : (${V}) -> ${V}`;
  const helper = `func.func private @f(%x: ${V}) -> ${V} {\n%0 = stablehlo.negate %x : ${V}\nreturn %0 : ${V}\n}`;
  const source = main(
    `%a: ${V}, %b: ${V}`,
    `${V}, ${V}`,
    `%0 = ${call("%a")}\n%1 = ${call("%0")}\n%2 = ${call("%b")}\nreturn %1, %2 : ${V}, ${V}`,
    helper,
  );
  expect(
    refinedText(source, { d0: 2, d1: 3 })
      .match(/negate.*/g)
      .sort(),
  ).toEqual(["negate %x : tensor<2xf32>", "negate %x : tensor<3xf32>"]);
});

test("the platform index picks the branch with that platform's library", () => {
  const M = "tensor<2x2xf64>";
  const branch = (target) =>
    `{\n%r = stablehlo.custom_call @${target}(%a) : (${M}) -> ${M}\nstablehlo.return %r : ${M}\n}`;
  const source = main(
    `%p: ${I} {jax.global_constant = "_platform_index"}, %a: ${M}`,
    M,
    `%0 = "stablehlo.case"(%p) (${branch("cusolver_own")}, ${branch("lapack_own")}) : (${I}) -> ${M}\nreturn %0 : ${M}`,
  );
  expect(refinedText(source, {}, { platform: "cpu" }).match(/@\w+_own|case|i32/g)).toEqual([
    "@lapack_own",
  ]);
  expect(refinedText(source, {}, { platform: "cuda" }).match(/@\w+_own|case|i32/g)).toEqual([
    "@cusolver_own",
  ]);
});

test("a size that depends on data is refused, or left open on request", () => {
  const source = main(
    "%x: tensor<f32>",
    V,
    `
    %0 = stablehlo.convert %x : (tensor<f32>) -> ${I}
    %1 = stablehlo.reshape %0 : (${I}) -> tensor<1xi32>
    %2 = stablehlo.dynamic_iota %1, dim = 0 : (tensor<1xi32>) -> ${V}
    return %2 : ${V}`,
  );
  expect(() => refinedText(source, {})).toThrow(/depends on the data.*interpreter/);
  expect(refinedText(source, {}, { allowDynamic: true })).toContain("dynamic_iota");
});

test("branches whose sizes agree only at the chosen sizes refine there", () => {
  const source = main(
    `%go: tensor<i1>, %a: ${V}, %b: ${V}`,
    V,
    `%0 = "stablehlo.if"(%go) ({ stablehlo.return %a : ${V} }, { stablehlo.return %b : ${V} }) : (tensor<i1>) -> ${V}\nreturn %0 : ${V}`,
  );
  expect(refinedText(source, { d0: 3, d1: 3 })).not.toContain("?");
  expect(() => refinedText(source, { d0: 3, d1: 4 })).toThrow(/depends on the data/);
});

test("a missing or unknown dimension is named", () => {
  const analysis = valid(main(`%a: ${V}`, "", "return"));
  expect(() => refine(analysis, {})).toThrow("No size is given for d0.");
  expect(() => refine(analysis, { d0: 1, n: 2 })).toThrow("no dimension 'n'");
});
