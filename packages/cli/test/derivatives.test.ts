import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { batch, fit, grad, infer, read, RefineryError, run } from "../src/library/index.ts";
import { arraysIn, refinery, scratch } from "./support.ts";

const LINE = `func.func @main(%t: tensor<?xf64> loc("t"), %slope: tensor<f64> loc("slope"), %offset: tensor<f64> loc("offset"))
    -> (tensor<?xf64> {jax.result_info = "result.height"}, tensor<f64> {jax.result_info = "result.squares"}) {
  %n = stablehlo.get_dimension_size %t, dim = 0 : (tensor<?xf64>) -> tensor<i32>
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %a = stablehlo.dynamic_broadcast_in_dim %slope, %shape, dims = [] : (tensor<f64>, tensor<1xi32>) -> tensor<?xf64>
  %b = stablehlo.dynamic_broadcast_in_dim %offset, %shape, dims = [] : (tensor<f64>, tensor<1xi32>) -> tensor<?xf64>
  %at = stablehlo.multiply %a, %t : tensor<?xf64>
  %y = stablehlo.add %at, %b : tensor<?xf64>
  %squares = stablehlo.dot_general %y, %y, contracting_dims = [0] x [0] : (tensor<?xf64>, tensor<?xf64>) -> tensor<f64>
  return %y, %squares : tensor<?xf64>, tensor<f64>
}`;
const vector = (...data) => ({ dtype: "f64", shape: [data.length], data });
const near = (...values) => values.map((value) => expect.closeTo(value, 7));

// A straight line through four points with errors of 1/2, whose least squares have a closed form.
const [T, HEIGHT] = [vector(0, 1, 2, 3), vector(1, 3, 4, 8)];
const BEST = near(2.2, 0.7);
const ERRORS = near(Math.sqrt(1 / 20), Math.sqrt(7 / 40));
const CHI2 = 7.2;

const path = scratch();
const [line, table] = [path("line.mlir"), path("points.csv")];
writeFileSync(line, LINE);
writeFileSync(
  table,
  "Run 7\r\n\r\nT (s);Height (m);Sigma\r\n0;1;0,5\r\n1;3;0,5\r\n2;4;0,5\r\n3;8;0,5\r\n",
);

describe("refinery fit", () => {
  const start = ["fit", line, "--observed", table, "--set", "slope=1,offset=0"];
  const both = [...start, "--free", "slope,offset"];

  test("fits a spreadsheet's table, and its bundle holds the fit", () => {
    const bundle = path("line.refinery");
    const first = refinery([...both, "--json", "-o", bundle]);
    const again = refinery(["fit", bundle, "--json"]);
    for (const { stdout } of [first, again]) {
      const { parameters, chi2, dof } = JSON.parse(stdout);
      expect(parameters.map(({ value }) => value)).toEqual(BEST);
      expect(parameters.map(({ error }) => error)).toEqual(ERRORS);
      expect([chi2, dof]).toEqual(near(CHI2, 2));
    }
  });

  test("leaves the table's errors out when told to", () => {
    const { chi2 } = JSON.parse(refinery([...both, "--sigma", "none", "--json"]).stdout);
    expect(chi2).toBeCloseTo(CHI2 / 4, 7);
  });

  test("takes x for the one axis, and an archive's scalars for inputs, not for errors", () => {
    const [model, archive] = [path("sigma.mlir"), path("points.json")];
    writeFileSync(model, LINE.replace('"offset"', '"sigma"'));
    writeFileSync(
      archive,
      JSON.stringify({ x: T.data, height: HEIGHT.data, sigma: 0.7, slope: 9 }),
    );
    const args = ["fit", model, "--observed", archive, "--free", "slope", "--set", "slope=1"];
    const { parameters, chi2 } = JSON.parse(refinery([...args, "--json"]).stdout);
    expect([parameters[0].value, chi2]).toEqual(near(2.2, CHI2 / 4));
  });

  test("writes its file though nobody reads its report, as after `| head`", async () => {
    const output = path("unread.npz");
    const child = spawn(process.execPath, ["dist/cli/refinery.js", ...both, "-o", output]);
    child.stdout.destroy();
    child.stderr.destroy();
    expect((await once(child, "exit"))[0]).toBe(0);
    expect(arraysIn(output).slice(1).flatMap(toValues)).toEqual(BEST);
  });

  test("a fit that ends on a bound is no result, and writes nothing", () => {
    const output = path("bound.npz");
    const { stdout, stderr } = refinery([...both, "--bounds", "slope=:2", "-o", output], 1);
    expect(stdout).toContain("NOT A RESULT");
    expect(stderr).toContain("bound of slope");
    expect(existsSync(output)).toBe(false);
  });

  test.each([
    [start, 2, "--free"],
    [["run", line, "--inputs", table, "--set", "slope=1,offset=0"], 0, /"Height" was measured/],
    [[...both, "--sigma", "0,5"], 2, "decimal point"],
    [[...both, "--sigma", "noise"], 1, /no "noise", only T \(s\)/],
    [[...both, "--set", "t=[3,2,1,0]"], 1, "t is given with the measurements too"],
  ])("slip %# is explained", (args, status, message) => {
    expect(refinery(args, status).stderr).toMatch(message);
  });
});

describe("refinery grad", () => {
  test("writes a module that gives the results and then the gradient", () => {
    const [module, output] = [path("grad.mlir"), path("grad.npz")];
    refinery(["grad", line, "--wrt", "offset,slope", "-o", module]);
    refinery([
      "run",
      module,
      "--dim",
      "d0=2",
      "--formula",
      "t=where(i==0,1,i==1)+i",
      "--set",
      "slope=3,offset=1",
      "-o",
      output,
    ]);
    expect(arraysIn(output).map(toValues)).toEqual([[4, 7], [65], [22], [36]]);
  });

  test("neither replaces the model nor writes a module as another format", () => {
    const to = (output) => refinery(["grad", line, "--wrt", "slope", "-o", output], 1).stderr;
    expect(to(line)).toContain("the model itself");
    expect(readFileSync(line, "utf8")).toBe(LINE);
    expect(to(path("grad.py"))).toContain("refinery convert");
  });
});

describe("the library", () => {
  const model = read(LINE);
  const inputs = { t: vector(1, 2), slope: 3, offset: 1 };
  const valuesOf = async (of, given) =>
    (await run(of, { inputs: given })).results.map(({ data }) => Array.from(data));

  test("grad goes backwards and forwards", async () => {
    expect((await valuesOf(grad(model, { wrt: ["t"] }), inputs))[2]).toEqual([24, 42]);
    const forward = grad(model, { wrt: ["slope"], mode: "jvp" });
    expect((await valuesOf(forward, { ...inputs, d_slope: 1 })).slice(2)).toEqual([[1, 2], [36]]);
    expect(() => grad(model, { wrt: ["slop"] })).toThrow(RefineryError);
  });

  test("batch maps a gradient over samples", async () => {
    const batched = await batch(grad(model, { wrt: ["slope"] }), { args: ["slope"], dim: "k" });
    expect(infer(batched).arguments[1].shape).toEqual(["k"]);
    const results = await valuesOf(batched, { ...inputs, slope: vector(3, 0, -1) });
    expect(results[2]).toEqual([36, 6, -4]);
  });

  test("fit gives values, errors and the curve", async () => {
    const setup = { of: "height", free: ["slope", "offset"], observed: HEIGHT, sigma: 0.5 };
    const { parameters, curve } = await fit(model, { ...setup, inputs: { ...inputs, t: T } });
    expect(parameters.map(({ value }) => value.data[0])).toEqual(BEST);
    expect(parameters.map(({ error }) => error.data[0])).toEqual(ERRORS);
    expect(Array.from(curve.data)).toEqual(near(0.7, 2.9, 5.1, 7.3));
    await expect(fit(model, { ...setup, inputs })).rejects.toThrow(/observed is f64\[4\]/);
  });

  test("fit names an input that has a gap", async () => {
    const given = { ...inputs, t: vector(0, NaN, 2, 3) };
    const setup = { of: "height", free: ["slope"], observed: HEIGHT, inputs: given };
    expect((await fit(model, setup)).doubts[0]).toContain("t is NaN at [1]");
  });

  test("fit refuses a Jacobian past its limit", async () => {
    const outer = read(`func.func @main(%x: tensor<500xf64> loc("x")) -> tensor<101x500xf64> {
      %0 = stablehlo.broadcast_in_dim %x, dims = [1] : (tensor<500xf64>) -> tensor<101x500xf64>
      return %0 : tensor<101x500xf64>
    }`);
    const observed = { dtype: "f64", shape: [101, 500], data: new Float64Array(50_500) };
    await expect(fit(outer, { free: ["x"], observed, seed: 0 })).rejects.toThrow(/25 million/);
  });

  test("fit minimises a scalar result, with errors from its Hessian", async () => {
    const { parameters, minimum } = await fit(model, {
      inputs,
      free: ["offset"],
      minimize: "squares",
    });
    const [{ value, error }] = parameters;
    expect([value.data[0], error.data[0], minimum]).toEqual(near(-4.5, 0.5, 4.5));
  });
});
