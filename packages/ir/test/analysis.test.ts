import {
  analyze,
  checkSizes,
  defaultSizes,
  evaluate,
  LineIndex,
  parseDim,
  parseModule,
  sizesFromInputs,
} from "@refinery/ir";
import { zeros } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { list, open, textOf } from "./formats/helpers.ts";
import { analysed, constraints, main, shapes, valid } from "./helpers.ts";

const V = "tensor<?xf32>";

describe.each(list("models").filter((name) => !name.includes(".")))("the export %s", (name) => {
  const manifest = JSON.parse(textOf(`models/${name}/manifest.json`));
  const analysis = analyze(open(`models/${name}/model.mlir`).module);

  test("has the exporter's dimensions and shapes", () => {
    expect(analysis.diagnostics).toEqual([]);
    expect(analysis.dimensions.map((dimension) => dimension.name).sort()).toEqual(
      manifest.dims.toSorted(),
    );
    for (const { dims } of manifest.cases) {
      for (const side of ["arguments", "results"]) {
        const stated = manifest[side].map(({ shape }) =>
          shape.map((size) => evaluate(parseDim(String(size)), dims)),
        );
        expect(analysis[side].map(({ shape }) => shape.map((dim) => evaluate(dim, dims)))).toEqual(
          stated,
        );
      }
    }
  });

  test("refuses bad sizes, and offers valid ones", () => {
    expect(checkSizes(analysis, defaultSizes(analysis))).toEqual([]);
    for (const dims of manifest.rejected_dims) {
      const faults = checkSizes(analysis, dims);
      expect(faults).not.toEqual([]);
      expect(
        checkSizes(
          analysis,
          Object.assign({ ...dims }, ...faults.map(({ fix }) => fix.dimensions)),
        ),
      ).toEqual([]);
    }
  });
});

test("placeholders that must be equal are one dimension, and the others stay apart", () => {
  const analysis = valid(
    main(
      `%a: ${V}, %b: ${V}, %c: ${V}`,
      V,
      `
    %0 = stablehlo.add %a, %b : ${V}
    %1 = stablehlo.concatenate %0, %c, %0, dim = 0 : (${V}, ${V}, ${V}) -> ${V}
    return %1 : ${V}`,
    ),
  );
  expect(shapes(analysis.arguments)).toEqual(["d0", "d0", "d1"]);
  expect(shapes(analysis.results)).toEqual(["2*d0 + d1"]);
});

test("a bad size is named, with the nearest that is valid", () => {
  const analysis = valid(
    main(
      `%a: ${V}`,
      "tensor<?x4xf32>",
      `
    %0 = stablehlo.reshape %a : (${V}) -> tensor<?x4xf32>
    return %0 : tensor<?x4xf32>`,
    ),
    { rename: { d0: "n" } },
  );
  expect(shapes(analysis.results)).toEqual(["floordiv(n, 4), 4"]);
  expect(checkSizes(analysis, { n: 7 })).toMatchObject([
    {
      message: expect.stringMatching(/^n = 7, but the model needs/),
      fix: { dimensions: { n: 8 } },
    },
  ]);
});

test("sizes pass through a loop, unless it changes them", () => {
  const loop = (step) =>
    main(
      `%a: ${V}, %go: tensor<i1>`,
      V,
      `
    %0 = stablehlo.while(%x = %a) : ${V}
    cond { stablehlo.return %go : tensor<i1> } do {
      %1 = ${step}
      stablehlo.return %1 : ${V}
    }
    return %0 : ${V}`,
    );
  const kept = valid(loop(`stablehlo.negate %x : ${V}`));
  expect([shapes(kept.results), kept.dataDependent]).toEqual([["d0"], []]);
  const grown = valid(loop(`stablehlo.concatenate %x, %x, dim = 0 : (${V}, ${V}) -> ${V}`));
  expect([shapes(grown.results), constraints(grown)]).toEqual([["?"], []]);
  expect(grown.dataDependent.map(({ name }) => name)).toContain("stablehlo.while");
});

test("a placeholder that nothing settles is asked for", () => {
  const analysis = valid(main("", V, `%0 = stablehlo.iota dim = 0 : ${V}\nreturn %0 : ${V}`));
  expect(analysis.diagnostics).toMatchObject([{ code: "open-placeholder", severity: "warning" }]);
  expect(shapes(analysis.results)).toEqual(["d0"]);
});

test("arrays set the dimensions, and one with reversed axes is named", () => {
  const analysis = valid(main("%points: tensor<?x3xf32>", "", "return"));
  expect(sizesFromInputs(analysis, [zeros("f32", [5, 3])])).toEqual({
    sizes: { d0: 5 },
    diagnostics: [],
  });
  expect(sizesFromInputs(analysis, [zeros("f32", [3, 5])]).diagnostics).toMatchObject([
    {
      code: "input-transposed",
      message: expect.stringMatching(/points has the shape \[3, 5\].*\[d0, 3\]/),
    },
  ]);
});

test("a typo is placed, and the rest of the function keeps its shapes", () => {
  const text = main(
    `%a: ${V}`,
    V,
    `%0 = stablehlo.add %a %% : ${V}\n%1 = stablehlo.negate %a : ${V}\nreturn %1 : ${V}`,
  );
  const { module, diagnostics } = parseModule(text);
  expect(diagnostics.map(({ span }) => new LineIndex(text).position(span.start))).toEqual([
    { line: 2, column: 23 },
  ]);
  expect(shapes(analyze(module).results)).toEqual(["d0"]);
});

test.each([
  [
    "%0 = stablehlo.transpose %a, dims = [0, 0] : (tensor<2x3xf32>) -> tensor<2x2xf32>",
    /names axis 0 twice/,
  ],
  [
    "%0 = stablehlo.reshape %a : (tensor<2x3xf32>) -> tensor<5xf32>",
    /element counts .* are 6 and 5/,
  ],
  [
    "%0 = stablehlo.dot %a, %a : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>",
    /inner sizes .* are 3 and 2/,
  ],
  [
    "%0 = stablehlo.slice %a [0:2, 0:4] : (tensor<2x3xf32>) -> tensor<2x4xf32>",
    /limit on axis 1 is 4, but must be at most 3/,
  ],
  ["%0 = stablehlo.not %a : tensor<2x3xf32>", /must hold booleans or integers, not f32/],
  ["call @main(%a) : (tensor<2x3xf32>) -> ()", /calls itself/],
  ["call @gone() : () -> ()", /no function @gone/],
])("the verifier refuses %s", (op, message) => {
  expect(analysed(main("%a: tensor<2x3xf32>", "", `${op}\nreturn`)).diagnostics).toMatchObject([
    { message: expect.stringMatching(message) },
  ]);
});

test("calls that double, each with a size of its own, are refused at the limit", () => {
  const func = (name: string, body: string) =>
    `func.func ${name}(%x: ${V}) -> ${V} {\n${body}\nreturn %y : ${V}\n}`;
  const levels = Array.from({ length: 40 }, (_, i) => {
    const call = `call @f${i}(%x) : (${V}) -> ${V}`;
    return func(i < 39 ? `private @f${i + 1}` : "@main", `%unused = ${call}\n%y = ${call}`);
  });
  const leaf = func("private @f0", `%y = "lab.filter"(%x) : (${V}) -> ${V}`);
  expect(analysed([leaf, ...levels].join("\n")).diagnostics).toMatchObject([
    { code: "limit", message: expect.stringContaining("repeat over 1,000,000 values") },
  ]);
});

test("%7 and %07 are two values", () => {
  const { diagnostics, results } = analysed(`func.func @main(%7: ${V}, %07: tensor<i1>) -> ${V} {
    return %7 : ${V}
  }`);
  expect([diagnostics, results[0].dtype]).toEqual([[], "f32"]);
});
