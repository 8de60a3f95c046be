import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { kernelsFrom, withKernels } from "@refinery/engines/custom";
import { createInterpreter } from "@refinery/engines/interpreter";
import { createWasmEngine } from "@refinery/engines/wasm";
import { analyze, refine } from "@refinery/ir";
import { fromValues, reverse, slice, toValues, transpose } from "@refinery/tensor";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import bicubic from "../../../examples/bicubic/bicubic.ts";
import { developmentPython } from "../../../scripts/tools.ts";
import { readPlugins } from "../src/server/index.ts";
import { differences, parse, post, ROOT, scaling, serve, valuesOf, vector } from "./support.ts";

const folder = mkdtempSync(join(tmpdir(), "refinery-"));
const at = (name) => join(folder, name);
const run = promisify(execFile);
const TOLERANCE = { rtol: 1e-13, atol: 1e-14 };
let python;

const make = (...words) =>
  run("make", ["-j2", "OPTIMIZE=-O0", `PYTHON=${python}`, ...words], { cwd: folder });

beforeAll(async () => {
  python = await developmentPython();
  cpSync(join(ROOT, "examples/bicubic"), folder, {
    recursive: true,
    filter: (path) => !path.endsWith("build"),
  });
  await make("xla", "tvm");
}, 600_000);

afterAll(() => rmSync(folder, { recursive: true }));

async function serveWith(...specs) {
  const served = await serve({ python, plugins: readPlugins(specs, folder) });
  onTestFinished(() => served.server.close());
  return served;
}

const text = (name) => readFileSync(at(name), "utf8");
const refined = (source, h, w) =>
  refine(analyze(parse(source)), { h, w }, { platform: "cpu" }).module;
const image = (h, w) =>
  fromValues(
    "f64",
    [h, w],
    Array.from({ length: h * w }, (_, i) => Math.sin(i * i)),
  );

/** Catmull-Rom's spline through four points, which is Keys' kernel with a = -0.5. */
function reference(tensor) {
  const stretch = (line, factor) =>
    Array.from({ length: line.length * factor }, (_, j) => {
      const x = (j + 0.5) / factor - 0.5;
      const t = x - Math.floor(x);
      const [p, q, r, s] = [-1, 0, 1, 2].map(
        (d) => line[Math.min(Math.max(Math.floor(x) + d, 0), line.length - 1)],
      );
      return q + 0.5 * t * (r - p + t * (2 * p - 5 * q + 4 * r - s + t * (3 * (q - r) + s - p)));
    });
  const [h, w] = tensor.shape;
  const values = toValues(tensor);
  const rows = Array.from({ length: h }, (_, i) => stretch(values.slice(i * w, (i + 1) * w), 3));
  const columns = rows[0].map((_, j) =>
    stretch(
      rows.map((row) => row[j]),
      2,
    ),
  );
  return transpose(fromValues("f64", [3 * w, 2 * h], columns.flat()), [1, 0]);
}

async function expectResize(engine, h, w) {
  const { results } = await (
    await engine.compile(refined(text("model.mlir"), h, w))
  ).run([image(h, w)]);
  expect(differences(results, [reference(image(h, w))], TOLERANCE)).toEqual([]);
}

async function expectCrop(engine) {
  const executable = await engine.compile(refined(text("crop.mlir"), 40, 30));
  const cropped = reverse(transpose(slice(image(40, 30), [1, 1], [39, 29], [1, 1]), [1, 0]), [0]);
  const { results } = await executable.run([image(40, 30)]);
  expect(differences(results, [reference(cropped)], TOLERANCE)).toEqual([]);
  return executable;
}

/** Checks the result, and returns the copies that XLA makes before the call. */
async function copiesInCrop(engine) {
  const executable = await expectCrop(engine);
  const hlo = Buffer.from((await executable.artifact()).bytes).toString();
  return hlo.match(/ (slice|transpose|reverse|copy|fusion)\(/g) ?? [];
}

test.each([
  ["wasm", createWasmEngine, true],
  ["wasm", createWasmEngine, false],
  ["interpreter", createInterpreter, true],
  ["interpreter", createInterpreter, false],
])("the TypeScript kernel matches the reference on %s (%#)", async (_, create, strided) => {
  let seen;
  const spy = (call) => {
    [seen] = call.operands;
    bicubic.bicubic_resize.run(call);
  };
  const engine = withKernels(create(), kernelsFrom({ bicubic_resize: { strided, run: spy } }));
  await expectResize(engine, 3, 5);
  await expectResize(engine, 17, 8);
  await expectCrop(engine);
  expect(seen).toMatchObject(
    strided ? { strides: [-1, 30], offset: 58 } : { strides: [38, 1], offset: 0 },
  );
});

test("an XLA FFI handler matches the reference, on dense data", async () => {
  const { bridge } = await serveWith(`bicubic_resize=${at("build/xla_ffi.so")}`);
  const engine = await bridge.engine({ device: "cpu" });
  await expectResize(engine, 3, 5);
  await expectResize(engine, 17, 8);
  expect(await copiesInCrop(engine)).not.toEqual([]);
  expect((await bridge.runtime()).kernels).toMatchObject([
    { target: "bicubic_resize", abi: "xla-ffi", library: "xla_ffi.so" },
  ]);
});

test("a strided handler reads a slice with no copy, and takes no view from a module", async () => {
  const { bridge, server } = await serveWith(at("strided.json"));
  const engine = await bridge.engine({ device: "cpu" });
  await expectResize(engine, 3, 5);
  expect(await copiesInCrop(engine)).toEqual([]);

  const refusal = async (attributes, operand = "tensor<2x2xf64>") => {
    const module = `func.func @main(%x: ${operand}) -> tensor<4x4xf64> {
      %0 = stablehlo.custom_call @bicubic_resize(%x) {${attributes}} : (${operand}) -> tensor<4x4xf64>
      return %0 : tensor<4x4xf64>
    }`;
    return (await post(server, "xla/compile", { devices: ["cpu:0"] }, module)).error?.message;
  };
  const config = (entries) => `api_version = 4 : i32, backend_config = {${entries}}`;
  expect(await refusal(config("a = -0.5"))).toBeUndefined();
  expect(await refusal(config("a = -0.5, operand0_offset = 99"))).toMatch(
    /only the bridge may set/,
  );
  expect(await refusal(config(""))).toMatch(/needs the attribute a/);
  expect(await refusal('backend_config = "opaque"')).toMatch(/takes a dictionary/);
});

test("a TVM FFI function matches the reference, and passes on its second library's error", async () => {
  const { bridge } = await serveWith(at("tvm.json"));
  const engine = await bridge.engine({ device: "cpu" });
  await expectResize(engine, 3, 5);
  const wrong = await engine.compile(
    refined(text("model.mlir").replace("-5.000000e-01", "2.0"), 3, 5),
  );
  await expect(wrong.run([image(3, 5)])).rejects.toThrow(/a must be from -1 to 0, but is 2/);
  await expectResize(engine, 17, 8);
});

test("a kernel that crashes costs only its run", async () => {
  writeFileSync(
    at("fatal.cc"),
    readFileSync(at("xla_ffi.cc"), "utf8").replace("  Resize(in,", "  std::abort();\n  Resize(in,"),
  );
  cpSync(at("fatal.cc"), at("xla_ffi.cc"));
  await make("xla", "BUILD=fatal");
  const { bridge } = await serveWith(`bicubic_resize=${at("fatal/xla_ffi.so")}`);
  const engine = await bridge.engine({ device: "cpu" });
  await expect(expectResize(engine, 3, 3)).rejects.toThrow(/crashed with SIGABRT/);
  expect(await valuesOf(await engine.compile(parse(scaling(1))), [vector(4)])).toEqual([[8]]);
});

test("no request loads a kernel, and the refusal says how the user can", async () => {
  const { bridge, server } = await serveWith();
  const module = refined(text("model.mlir"), 3, 3);
  await expect((await bridge.engine()).compile(module)).rejects.toThrow(
    /@bicubic_resize.*--plugin/s,
  );
  const plugins = readPlugins([at("strided.json")], folder);
  expect((await post(server, "xla/setup", { plugins })).result.kernels).toEqual([]);
});

test("a library without the symbol is named", async () => {
  const { bridge } = await serveWith(`other=${at("build/xla_ffi.so")}`);
  await expect(bridge.devices()).rejects.toThrow(/Cannot load the kernel other from xla_ffi.so/);
});

test.runIf(process.platform === "linux")(
  "the CUDA twin compiles, and is refused on a CPU",
  async () => {
    const { stdout } = await run(python, ["-c", "import nvidia; print(nvidia.__path__[0])"]);
    await make("cuda", `NVCC=${join(stdout.trim(), "cu13/bin/nvcc")}`);
    expect(existsSync(at("build/xla_ffi_cuda.so"))).toBe(true);
    const manifest = JSON.parse(text("cuda.json"));
    writeFileSync(at("only-cuda.json"), JSON.stringify({ kernels: manifest.kernels.slice(1) }));
    const engine = await (await serveWith(at("only-cuda.json"))).bridge.engine({ device: "cpu" });
    await expect(expectResize(engine, 3, 3)).rejects.toThrow(/kernel for cuda, but none for cpu/);
  },
);

describe("a manifest", () => {
  const read = (content) => {
    writeFileSync(at("mine.json"), content);
    return readPlugins([at("mine.json")], folder);
  };

  test("may have a byte-order mark and CRLF, and its paths start at its folder", () => {
    const [plugin] = read(`\ufeff${text("tvm.json").replaceAll("\n", "\r\n")}`);
    expect([plugin.library, ...plugin.needs]).toEqual([
      at("build/tvm_resize.so"),
      at("build/tvm_weight.so"),
    ]);
  });

  test.each([
    ["{", /mine.json is not JSON/],
    [
      '{"kernels": [{"target": "t", "library": "build/xla_ffi.so", "stride": true}]}',
      /"kernels.0.stride" is not a known field/,
    ],
    ['{"kernels": [{"target": "t"}]}', /"kernels.0.library" is missing/],
    ['{"kernels": [{"target": "t", "library": "none.so"}]}', /none.so, which is not there/],
  ])("%s is refused", (content, message) => expect(() => read(content)).toThrow(message));

  test("is asked for when a library comes alone", () => {
    expect(() => readPlugins([at("build/xla_ffi.so")], folder)).toThrow(/--plugin TARGET=/);
  });

  test("in the user's configuration is read, and the command line overrides it", () => {
    cpSync(at("strided.json"), at("kernels.json"));
    onTestFinished(() => rmSync(at("kernels.json")));
    expect(readPlugins([], folder)).toMatchObject([{ strided: true }]);
    expect(readPlugins([at("tvm.json")], folder)).toMatchObject([{ abi: "tvm-ffi" }]);
  });
});
