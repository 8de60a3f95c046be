import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { expectCase, model, PYTHON, refinery, scratch } from "./support.ts";

const at = scratch();
const compile = (name, target, flags = [], status = 0) =>
  refinery(
    [
      "compile",
      model(name),
      "--inputs",
      model(name, "case0.inputs.npz"),
      "--engine",
      "iree",
      "--target",
      target,
      ...flags,
      "-o",
      at("out.vmfb"),
    ],
    status,
  );

describe.skipIf(!PYTHON)("IREE", () => {
  test.each(["kepler", "spring_chain", "bump_hunt", "particle_in_cell"])(
    "runs %s in true f64",
    (name) => {
      refinery([
        "run",
        model(name),
        "--inputs",
        model(name, "case0.inputs.npz"),
        "--engine",
        "iree",
        "-o",
        at("out.npz"),
      ]);
      expectCase(name, 0, at("out.npz"));
    },
  );

  test.each([
    ["cuda", "heat2d", "cuda-nvptx-fb", []],
    [
      "hip",
      "heat2d",
      "rocm-hsaco-fb",
      ["--architecture", "gfx942", "--pipeline-options", "prefetch_num_stages = 2"],
    ],
    ["vulkan", "mlp", "vulkan-spirv-fb", []],
    ["metal", "mlp", "metal-msl-fb", []],
  ])("compiles for %s", (target, name, format, flags) => {
    compile(name, target, flags);
    expect(readFileSync(at("out.vmfb")).includes(format)).toBe(true);
  });

  test("says what a target cannot do", () => {
    expect(compile("heat2d", "metal", [], 1).stderr).toMatch(/Metal.*f64/i);
    expect(compile("tight_binding", "cpu", [], 1).stderr).toMatch(
      /model\.mlir:\d+:\d+: error: .*@lapack_dsyevd_ffi/,
    );
  });
});
