import { readdirSync, readFileSync } from "node:fs";
import { errorsOf, printModule, readText } from "@refinery/ir";
import { differentiate } from "@refinery/ir/derivative";
import { fromValues, readArrays, toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { ENGINES, expectClose, planOf } from "./exports-support.ts";

const typeOf = ({ dtype, shape }, open = false) =>
  `tensor<${shape.map((size) => `${open ? "?" : size}x`).join("")}${dtype}>`;
const shapeOf = (nested) => (Array.isArray(nested) ? [nested.length, ...shapeOf(nested[0])] : []);
const tensor = (nested, dtype = "f64") =>
  nested.dtype ? nested : fromValues(dtype, shapeOf(nested), [nested].flat(9));

/** One op, whose operands take the place of `%`. */
function around(op, inputs, outputs, open = false, beside = "") {
  const [ins, outs] = [inputs, outputs].map((all) => all.map((x) => typeOf(x, open)));
  const names = outs.map((_, i) => `%r${i}`);
  return `${beside}
    func.func @main(${ins.map((type, i) => `%arg${i}: ${type}`)}) -> (${outs}) {
      ${names} = ${op.replace("%", ins.map((_, i) => `%arg${i}`).join(", "))} : (${ins}) -> (${outs})
      return ${names} : ${outs}
    }`;
}

async function check(op, given, wanted, { open = false, beside = "" } = {}) {
  const [inputs, outputs] = [given, wanted].map((all) => all.map((x) => tensor(x)));
  const plan = planOf(around(op, inputs, outputs, open, beside), inputs);
  expectClose((await plan.run(ENGINES.interpreter)).results, outputs);
}

const run = async (text, ...inputs) =>
  (
    await planOf(
      text,
      inputs.map((x) => tensor(x)),
    ).run(ENGINES.wasm)
  ).results.map(toValues);

describe.each(readdirSync("fixtures/cases"))("the case %s", (name) => {
  const read = (file) => new Uint8Array(readFileSync(`fixtures/cases/${name}/${file}`));
  const { expect: outcome, mentions, ...wanted } = JSON.parse(Buffer.from(read("case.json")));
  const arrays = (file, prefix) => {
    const all = file ? readArrays(file, read(file)) : new Map();
    return [...all.keys()].map((_, i) => all.get(`${prefix}${i}`));
  };

  test(outcome, async () => {
    const plan = planOf(Buffer.from(read("input.mlir")).toString(), arrays(wanted.inputs, "arg"));
    if (outcome === "opens") plan.check();
    const attempt = (async () => plan.run(ENGINES.wasm))();
    if (outcome === "runs")
      return expectClose((await attempt).results, arrays(wanted.outputs, "result"), wanted);
    const { message } = await attempt.catch((fault) => fault);
    expect(message.toLowerCase().match(/\w+/g)).toEqual(expect.arrayContaining(mentions));
  });
});

const X = [1, 2, 3, 4];
const [A, B] = [
  [
    [4, 2],
    [7, 5],
  ],
  [
    [1, 2],
    [3, 4],
  ],
];
const int = (nested) => tensor(nested, "i64");

// prettier-ignore
const OPS = [
  ['"enzymexla.rotate"(%) <{amount = -1 : si32, dimension = 0 : si32}>', [X], [[4, 1, 2, 3]]],
  ['"enzymexla.multi_rotate"(%) <{dimension = 0, left_amount = 1, right_amount = 1}>', [X], [[2, 3, 4, 1], X, [4, 1, 2, 3]]],
  ['"enzymexla.wrap"(%) {dimension = 0, lhs = 2, rhs = 1}', [X], [[3, 4, ...X, 1]]],
  ['"enzymexla.extend"(%) {dimension = 0, lhs = 2, rhs = 1}', [X], [[1, 2, ...X, 4]]],
  ['"enzymexla.multi_slice"(%) {amount = 1, dimension = 0, start_indices = array<i64: 1>, limit_indices = array<i64: 3>, strides = array<i64: 1>}', [X], [[2, 3], [3, 4]]],
  ['"enzymexla.update_without_corners"(%) {dimensionX = 0, x1 = 1, x2 = 2, dimensionY = 1, y1 = 0, y2 = 1}', [A, [[0, 0], [0, 0]]], [[[0, 2], [0, 0]]]],
  ["enzymexla.blas.gemm % {transa = #enzymexla.transpose<transpose>}", [2, A, B, 0, [[NaN, 0], [0, 0]]], [[[50, 72], [34, 48]]]],
  ["enzymexla.blas.symm % <side = left, uplo = U>", [A, B, B, 1, 1], [[[11, 18], [20, 28]]]],
  ["enzymexla.blas.syrk % <{output_uplo = #enzymexla.uplo<F>, uplo = #enzymexla.uplo<L>}>", [B, A, 1, 2], [[[13, 25], [25, 35]]]],
  ["enzymexla.blas.trmm % {side = #enzymexla.side<right>, uplo = #enzymexla.uplo<L>}", [A, B, 1], [[[18, 10], [40, 20]]]],
  ["enzymexla.blas.trsm % {side = #enzymexla.side<left>, uplo = #enzymexla.uplo<U>, diag = #enzymexla.diag<unit>}", [2, A, B], [[[-10, -12], [6, 8]]]],
  ["enzymexla.lapack.getrf %", [B], [[[3, 4], [1 / 3, 2 / 3]], int([2, 2]), int([2, 1]), int(0)]],
  ["enzymexla.lapack.getri %", [[[3, 4], [1 / 3, 2 / 3]], int([2, 2])], [[[-2, 1], [1.5, -0.5]]]],
  ["enzymexla.lapack.potrf % <uplo = U>", [A], [[[2, 1], [7, 2]], int(0)]],
  ["enzymexla.linalg.qr %", [[[3], [4]]], [[[-0.6], [-0.8]], [[-5]]]],
  ["enzymexla.lapack.geqrf %", [[[3], [4]]], [[[-5], [0.5]], [1.6], int(0)]],
  ["enzymexla.lapack.ormqr % <side = left>", [[[-5], [0.5]], [1.6], [[-5], [0]]], [[[3], [4]]]],
  ["enzymexla.lapack.syevd % <uplo = L>", [[[1, 9], [0, 2]]], [[[1, 0], [0, 1]], [1, 2], int(0)]],
  ["enzymexla.linalg.svd %", [[[3, 0], [0, 2]]], [[[1, 0], [0, 1]], [3, 2], [[1, 0], [0, 1]], int(0)]],
  ["enzymexla.ml.gelu %, approximation = <NONE>", [[-1, 1]], [[-0.15865525393145707, 0.8413447460685429]]],
  ["enzymexla.math.softplus %", [[-800, 0, 800]], [[0, Math.LN2, 800]]],
  ["enzymexla.math.celu %, alpha = 2.000000e+00", [[-2, 3]], [[2 * Math.expm1(-1), 3]]],
  ["enzymexla.math.tgamma %", [[5, -0.5, -1.5]], [[24, -2 * Math.sqrt(Math.PI), (4 / 3) * Math.sqrt(Math.PI)]]],
  ["enzymexla.math.hypot %", [[0, 3e200], [0, 4e200]], [[0, 5e200]]],
  ["enzymexla.math.sinc %", [[0, 0.05, 0.5]], [[1, Math.sin(Math.PI / 20) / (Math.PI / 20), 2 / Math.PI]]],
  ["enzymexla.math.cosc %", [[0, 1e-5, 1]], [[0, (-1e-5 * Math.PI ** 2) / 3, -1]]],
  ["stablehlo.custom_call @hip_digamma_ffi(%)", [[1]], [[-0.5772156649015329]]],
  ["stablehlo.custom_call @cpu_csr_sparse_dense_ffi(%)", [[2, 3, 9], int([0, 0, 2]), int([1, 0, 7]), B], [[[0, 0], [9, 14]]]],
];

describe.each(OPS)("%s", (op, inputs, outputs) => {
  test("at fixed sizes", () => check(op, inputs, outputs));
  test("with placeholders", () => check(op, inputs, outputs, { open: true }));
});

test("a GPU's sparse product is transposed as its descriptor says", async () => {
  const call = (code) =>
    `stablehlo.custom_call @cusparse_coo_matvec_ffi(%) {mhlo.backend_config = {opaque = "\\FF\\0${code}\\00\\00\\00"}}`;
  const inputs = [[2, 3, 9], int([0, 1, 2]), int([1, 1, 0]), [10, 100]];
  await check(call(0), inputs, [[200, 300], tensor([0], "i8")]);
  await check(call(1), inputs, [[0, 320], tensor([0], "i8")]);
});

test("oneAPI's spellings are the other GPUs'", () =>
  check(
    "stablehlo.custom_call @oneapi_lu_pivots_to_permutation(%)",
    [tensor([1, 1], "i32")],
    [tensor([1, 0], "i32")],
  ));

describe("Enzyme's derivatives", () => {
  const activities = (ins, outs, more = "") => {
    const list = (all) => all.split(" ").map((own) => `#enzyme.activity<enzyme_${own}>`);
    return `<{activity = [${list(ins)}], ret_activity = [${list(outs)}]${more}}>`;
  };
  describe.each([false, true])("with placeholders: %s", (open) => {
    const T = open ? "tensor<?xf64>" : "tensor<2xf64>";
    const beside = `
      func.func private @f(%x: ${T}, %y: ${T}) -> (${T}, ${T}) {
        %0 = stablehlo.multiply %x, %x : ${T}
        %1 = stablehlo.multiply %0, %y : ${T}
        %2 = enzyme.ignore_derivatives %x : ${T} -> ${T}
        %3 = stablehlo.multiply %2, %x : ${T}
        return %1, %3 : ${T}, ${T}
      }
      func.func private @df(%x: ${T}, %y: ${T}, %w: ${T}) -> ${T} {
        %0 = enzyme.autodiff @f(%x, %y, %w) ${activities("active const", "activenoneed constnoneed")} : (${T}, ${T}, ${T}) -> ${T}
        return %0 : ${T}
      }`;
    const [x, y, ones] = [
      [2, 3],
      [5, 7],
      [1, 1],
    ];
    // prettier-ignore
    test.each([
      ["reverse", `enzyme.autodiff @f(%) ${activities("active active", "active const")}`, [x, y, [1, 2]], [[20, 63], [4, 9], [20, 84], [4, 18]]],
      ["ignored", `enzyme.autodiff @f(%) ${activities("active const", "constnoneed activenoneed")}`, [x, y, ones], [x]],
      ["forward", `enzyme.fwddiff @f(%) ${activities("dup const", "dup dupnoneed")}`, [x, ones, y], [[20, 63], [20, 42], x]],
      ["nested", `enzyme.fwddiff @df(%) ${activities("dup const const", "dupnoneed")}`, [x, ones, y, ones], [[10, 14]]],
      ["wide", `enzyme.fwddiff @f(%) ${activities("const dup", "dup constnoneed", ", width = 3")}`, [x, y, [ones, x, y]], [[20, 63], [[4, 9], [8, 27], [20, 63]]]],
    ])("%s", (_, op, inputs, outputs) => check(op, inputs, outputs, { open, beside }));

    test("what is not covered is refused by name", () =>
      expect(
        check(
          `enzyme.autodiff @f(%) ${activities("dup const", "const const")}`,
          [x, x, y],
          [x, x],
          { open, beside },
        ),
      ).rejects.toThrow(/enzyme.autodiff .* not enzyme_dup/));
  });

  test("Reactant's ops have derivatives of ours too", async () => {
    const x = tensor([0, 1]);
    const { analysis } = planOf(around("enzymexla.math.softplus %", [x], [x]));
    const { module } = differentiate(analysis, { mode: "jvp", wrt: [0] });
    const [, slopes] = await run(printModule(module), x, [1, 1]);
    expectClose([tensor(slopes)], [tensor([0.5, 1 / (1 + Math.exp(-1))])]);
  });
});

test("kernels beside @main open, and print as they were", () => {
  const text = `module {
    func.func private @kernel(%arg0: memref<4xf64, 1>) {
      affine.parallel (%i) = (0) to (4) {
        affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%i) {
          %0 = affine.load %arg0[%i] : memref<4xf64, 1>
        }
      }
      cf.br ^bb1
    ^bb1:
      return
    }
    func.func @main(%arg0: tensor<4xf64>) -> tensor<4xf64> {
      affine.for %i = 0 to 4 {
        "test.use"(%i, %arg0) : (index, tensor<4xf64>) -> ()
      }
      return %arg0 : tensor<4xf64>
    }
  }`;
  const printed = printModule(planOf(text).model.module);
  expect(
    errorsOf([...readText(printed).diagnostics, ...planOf(text).analysis.diagnostics]),
  ).toEqual([]);
  expect(printed).toContain("affine.load %arg0[%i]");
  expect(printed).toContain('"test.use"(%i, %arg0)');
});

test("Shardy's ops on whole arrays change nothing", async () => {
  const text = `sdy.mesh @mesh = <["x"=2]>
    func.func @main(%arg0: tensor<4xf64>) -> tensor<4xf64> {
      sdy.sharding_group %arg0 group_id=0 : tensor<4xf64>
      %0 = sdy.all_gather [{"x"}] %arg0 out_sharding=<@mesh, [{}]> : tensor<4xf64>
      %1 = sdy.named_computation<"twice">(%0) (%arg1: tensor<4xf64>) {
        %2 = sdy.all_reduce {"x"} %arg1 out_sharding=<@mesh, [{}]> : tensor<4xf64>
        %3 = stablehlo.add %2, %arg1 : tensor<4xf64>
        sdy.return %3 : tensor<4xf64>
      } : (tensor<4xf64>) -> tensor<4xf64>
      return %1 : tensor<4xf64>
    }`;
  expect(await run(text, X)).toEqual([[2, 4, 6, 8]]);
});

describe("torch-mlir", () => {
  test("slices may be strided, of lower rank, or of a size that is an operand", async () => {
    const text = `func.func @main(%arg0: tensor<2x?xf64>) -> (tensor<?xf64>, tensor<2x?xf64>) {
      %c1 = arith.constant 1 : index
      %n = tensor.dim %arg0, %c1 : tensor<2x?xf64>
      %m = arith.subi %n, %c1 : index
      %0 = tensor.extract_slice %arg0[1, %c1] [1, %m] [1, 1] : tensor<2x?xf64> to tensor<?xf64>
      %1 = tensor.extract_slice %0[0] [2] [2] : tensor<?xf64> to tensor<2xf64>
      %2 = tensor.insert_slice %1 into %arg0[0, 0] [1, 2] [1, 3] : tensor<2xf64> into tensor<2x?xf64>
      return %0, %2 : tensor<?xf64>, tensor<2x?xf64>
    }`;
    expect(await run(text, [X, [5, 6, 7, 8]])).toEqual([
      [6, 7, 8],
      [6, 2, 3, 8, 5, 6, 7, 8],
    ]);
    await expect(run(text, B)).rejects.toThrow(">=");
  });

  test.each([
    ["f64", 0.75, 6],
    ["i64", 3, 2],
  ])("arange in %s by %s has a size", async (type, step, length) => {
    const text = `func.func @main(%arg0: tensor<?xf64>) -> tensor<?xi64> {
      %n = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?xf64>) -> tensor<i32>
      %step = stablehlo.constant dense<${step}> : tensor<${type}>
      %0 = stablehlo.convert %n : (tensor<i32>) -> tensor<f64>
      %1 = stablehlo.convert %step : (tensor<${type}>) -> tensor<f64>
      %2 = stablehlo.divide %0, %1 : tensor<f64>
      %3 = stablehlo.ceil %2 : tensor<f64>
      %4 = stablehlo.convert %3 : (tensor<f64>) -> tensor<i64>
      %5 = stablehlo.reshape %4 : (tensor<i64>) -> tensor<1xi64>
      %6 = stablehlo.dynamic_iota %5, dim = 0 : (tensor<1xi64>) -> tensor<?xi64>
      return %6 : tensor<?xi64>
    }`;
    expect(planOf(text).analysis.dataDependent).toEqual([]);
    expect((await run(text, X))[0]).toHaveLength(length);
  });

  test("an assertion on the data is refused, not dropped", async () => {
    const text = `func.func @main(%arg0: tensor<i1>) -> tensor<i1> {
      %0 = tensor.extract %arg0[] : tensor<i1>
      cf.assert %0, "must hold"
      return %arg0 : tensor<i1>
    }`;
    await expect(run(text, tensor(0, "i1"))).rejects.toThrow("depends on the data");
  });
});

test.each(["i32", "i64"])("gelu of %s is refused", async (dtype) => {
  const x = tensor([1, 2], dtype);
  const text = around("enzymexla.math.gelu %, approximation = TANH", [x], [x]);
  await expect(run(text, x)).rejects.toThrow(`takes floats, but has ${dtype}`);
});
