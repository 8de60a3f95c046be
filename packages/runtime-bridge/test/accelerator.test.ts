// The CPU stands in for a GPU here, under JAX's own start-up and the worker's own code.
import { rmSync } from "node:fs";
import { analyze, readText, refine } from "@refinery/ir";
import { Plan } from "@refinery/runner";
import { fromValues } from "@refinery/tensor";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { place } from "../src/client/placement.ts";
import { COUNTING, parse, scalar, scaling, serve, standIns, valuesOf, vector } from "./support.ts";

const PLUGINS = {
  "jax_plugins/broken.py": `def initialize():
    raise RuntimeError("Unable to load cuDNN") from OSError("libcudnn.so.9: no such file")`,
  "sitecustomize.py": `import sys
if sys.orig_argv[-1].endswith("worker"):
    import types, jax, jax._src.lib
    from jax.extend import backend
    backends, export, put = backend.backends, jax.export.export, jax.device_put
    call, compile = jax.stages.Compiled.__call__, jax.stages.Lowered.compile
    def with_gpu():
        found = backends()
        jax._src.lib.cuda_versions = types.SimpleNamespace(cuda_runtime_get_version=lambda: 12090)
        return {**found, "cuda": found["cpu"]}
    backend.backends = with_gpu
    jax.export.export = lambda f, platforms: export(f, platforms=["cpu"])
    def compile_and_note(self, options):
        compiled = compile(self, options)
        compiled.as_text = lambda: repr(options)
        return compiled
    jax.stages.Lowered.compile = compile_and_note
    def fail(*_):
        raise RuntimeError("INTERNAL: CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access")
    def call_or_fail(self, first, *rest):
        if first.shape == () and first == 13:
            jax.device_put = jax.stages.Compiled.__call__ = fail
            fail()
        if first.shape == () and first == 12:
            raise RuntimeError("INVALID_ARGUMENT: a kernel's own complaint")
        return call(self, first, *rest)
    jax.stages.Compiled.__call__ = call_or_fail`,
};

let folder, server, bridge, engine;

beforeAll(async () => {
  folder = standIns(PLUGINS);
  vi.stubEnv("PYTHONPATH", folder);
  ({ server, bridge } = await serve());
  engine = await bridge.engine();
});

afterAll(async () => {
  await server.close();
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const SCHUR = `func.func @main(%a: tensor<2x2xf64>) -> tensor<2xf64> {
  %0:6 = stablehlo.custom_call @lapack_dgees_ffi(%a) {
    mhlo.backend_config = {mode = 86 : ui8, sort = 78 : ui8},
    operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<[0, 1]> : tensor<2xindex>, dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<> : tensor<0xindex>, dense<> : tensor<0xindex>]
  } : (tensor<2x2xf64>) -> (tensor<2x2xf64>, tensor<2x2xf64>, tensor<2xf64>, tensor<2xf64>, tensor<i32>, tensor<i32>)
  return %0#2 : tensor<2xf64>
}`;

const EIG = `func.func @main(%a: tensor<2x2xf64>) -> tensor<2xf64> {
  %0:5 = stablehlo.custom_call @lapack_dgeev_ffi(%a) {
    mhlo.backend_config = {compute_left = 78 : ui8, compute_right = 86 : ui8},
    operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
    result_layouts = [dense<0> : tensor<1xindex>, dense<0> : tensor<1xindex>, dense<[0, 1]> : tensor<2xindex>, dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>]
  } : (tensor<2x2xf64>) -> (tensor<2xf64>, tensor<2xf64>, tensor<2x2xcomplex<f64>>, tensor<2x2xcomplex<f64>>, tensor<i32>)
  return %0#0 : tensor<2xf64>
}`;

test("the CUDA version is reported, and so is why a plugin did not start", async () => {
  const { devices, warnings } = await bridge.runtime();
  expect(devices).toMatchObject([{ id: "cuda:0", cudaVersion: 12_090 }, { id: "cpu:0" }]);
  expect(engine.cudaVersion).toBe(12_090);
  expect(warnings).toEqual([expect.stringMatching(/broken.*Unable to load cuDNN: libcudnn.so.9/)]);
});

test.each([
  ["Schur", SCHUR, /@lapack_dgees_ffi \(schur\) has no twin on CUDA\.$/],
  ["left eigenvectors", EIG.replace("left = 78", "left = 86"), /eig with left eigenvectors/],
])("a model with %s runs on the CPU, and says so", async (_, text, reason) => {
  expect(engine.unsupported(parse(text))).toEqual([]);
  const { executable } = await Plan.of(readText(text)).compile(engine);
  expect(executable.devices).toMatchObject([{ id: "cpu:0" }]);
  expect(executable.notes[0].message).toMatch(/^The whole model runs on cpu:0, not on cuda:0: /);
  expect(executable.notes[0].message).toMatch(reason);
  const matrix = await engine.upload(fromValues("f64", [2, 2], [2, 1, 0, 3]));
  expect(await valuesOf(executable, [matrix])).toEqual([[2, 3]]);
});

const placed = (module, runtime, device, named = false) =>
  place(
    module,
    { runtime, platform: device.platform, kernels: [], iree: {} },
    { device: { id: `${device.platform}:0`, ...device }, named, cpu: { id: "cpu:0" } },
  );

test("eig stays on a GPU whose CUDA has it", () => {
  const { module } = refine(analyze(parse(EIG)), {}, { platform: "cuda" });
  const on = (cudaVersion) => placed(module, "xla", { platform: "cuda", cudaVersion });
  expect(on(12_090)).toMatchObject({ notes: [], refusals: [] });
  expect(on(12_040)).toMatchObject({
    notes: [{ message: expect.stringMatching(/eig needs CUDA 12.7, and this is CUDA 12.4/) }],
    refusals: [],
  });
});

test("f64 leaves a Mac's default device for its CPU, but not a device that was named", () => {
  const on = (text, named?) => placed(parse(text), "iree", { platform: "metal" }, named);
  expect(on(scaling(2))).toMatchObject({
    notes: [{ message: expect.stringMatching(/on cpu:0, not on metal:0: Metal has no f64/) }],
    refusals: [],
  });
  expect(on(scaling(2).replaceAll("f64", "f32")).cpu).toBeUndefined();
  expect(on(scaling(2), true).refusals[0].message).toMatch(/Metal has no f64/);
});

test.each(["annotate_device_placement", "Sharding", "LayoutConstraint"])(
  "@%s compiles without the attributes that admission strips",
  async (name) => {
    const executable = await engine.compile(
      parse(`func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
        %0 = stablehlo.custom_call @${name}(%x) {has_side_effect = true,
          mhlo.frontend_attributes = {_xla_buffer_placement = "pinned_host"}} : (tensor<2xf64>) -> tensor<2xf64>
        return %0 : tensor<2xf64>
      }`),
    );
    expect(await valuesOf(executable, [vector(1, 2)])).toEqual([[1, 2]]);
  },
);

test("XLA is asked for deterministic kernels only by an engine that wants them", async () => {
  const optionsOf = async (from) => {
    const { bytes } = await (await from.compile(parse(scaling(3)))).artifact();
    return new TextDecoder().decode(bytes);
  };
  expect(await optionsOf(engine)).toBe("{}");
  const strict = await bridge.engine({ deterministic: true });
  expect(await optionsOf(strict)).toBe("{'xla_gpu_deterministic_ops': True}");
});

test("a fault that sticks to the device costs the worker, and another fault does not", async () => {
  const executable = await engine.compile(parse(COUNTING));
  const first = server.workers();
  await expect(executable.run([scalar("f64", 12)])).rejects.toThrow(/own complaint/);
  expect(server.workers()).toEqual(first);
  await expect(executable.run([scalar("f64", 13)])).rejects.toThrow(
    /The device failed: .*ILLEGAL_ADDRESS.* The next run gets a fresh worker/,
  );
  expect(await valuesOf(executable, [scalar("f64", 5)])).toEqual([[5]]);
});
