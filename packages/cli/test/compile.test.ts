import { describe, expect, test } from "vitest";
import { PYTHON, refinery } from "./support.ts";

const CHECKIFIED = `func.func @main(%x: tensor<f64>) -> (tensor<i1> {jax.result_info = "result[0][0][ErrorEffect(error_type=E)]"}) {
  %failed = stablehlo.compare NE, %x, %x : (tensor<f64>, tensor<f64>) -> tensor<i1>
  return %failed : tensor<i1>
}`;

const CALLBACK = `func.func @main(%p: tensor<i1>, %x: tensor<f64>) -> tensor<f64> {
  %y = "stablehlo.if"(%p) ({
    %z = stablehlo.custom_call @xla_ffi_python_cpu_callback(%x) : (tensor<f64>) -> tensor<f64>
    stablehlo.return %z : tensor<f64>
  }, {
    stablehlo.return %x : tensor<f64>
  }) : (tensor<i1>) -> tensor<f64>
  return %y : tensor<f64>
}`;

describe.skipIf(!PYTHON)("compile", () => {
  test("takes a model that returns checkify's error", () => {
    expect(refinery(["compile", "-", "-o", "-"], 0, CHECKIFIED).stdout).toMatch(/^HloModule/);
  });

  test("refuses a callback in a branch, with its line", () => {
    expect(refinery(["compile", "-"], 1, CALLBACK).stderr).toMatch(/:3:5: error: .*Python/);
  });
});
