import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { analyze } from "@refinery/ir";
import { fromValues, toValues } from "@refinery/tensor";
import { afterAll, describe, expect, test } from "vitest";
import { PYTHON, python } from "../../../tensor/test/python.ts";
import { exportOnnx } from "../../src/onnx/index.ts";
import { execute, lineOf, parse, refined } from "../run.ts";
import { onnxEngine } from "./support.ts";

const folder = mkdtempSync(join(tmpdir(), "refinery-onnx-"));
afterAll(() => rmSync(folder, { recursive: true }));

const textOf = (name) => readFileSync(`fixtures/models/${name}/model.mlir`, "utf8");
const usesLibrary = (name) => /@(lapack|cusolver)_/.test(textOf(name));
const MODELS = readdirSync("fixtures/models");

function write(name, text) {
  const { model, data } = exportOnnx(analyze(parse(text)), `${name}.data`);
  writeFileSync(join(folder, `${name}.onnx`), model);
  if (data) writeFileSync(join(folder, `${name}.data`), data);
  return { path: join(folder, `${name}.onnx`), model, data };
}

const CHECK = `
import onnx, onnxruntime
pair = lambda a: np.stack([a.real, a.imag], -1) if np.iscomplexobj(a) else a
found = {}
for name, path in given.items():
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    manifest = json.load(open(f"fixtures/models/{name}/manifest.json"))
    for case in manifest["cases"]:
        inputs, outputs = (np.load(f"fixtures/models/{name}/{case[side]}") for side in ("inputs", "outputs"))
        got = session.run(None, {port.name: pair(inputs[f"arg{i}"]) for i, port in enumerate(session.get_inputs())})
        assert len(got) == len(outputs)
        for i, result in enumerate(got):
            np.testing.assert_allclose(result, pair(outputs[f"result{i}"]), manifest["rtol"], manifest["atol"], err_msg=name)
    found[name] = [[port.name, port.shape] for port in session.get_inputs()]
answer(found)
`;

describe.skipIf(!PYTHON)("in ONNX Runtime's own package", () => {
  test("each model passes the full check, and one file serves both its sizes", () => {
    const names = MODELS.filter((name) => !usesLibrary(name));
    const ports = python(
      CHECK,
      Object.fromEntries(names.map((name) => [name, write(name, textOf(name)).path])),
    );
    expect(Object.keys(ports)).toHaveLength(19);
    expect(ports.nbody[0]).toEqual(["positions", ["n", 3]]);
    expect(ports.schrodinger[0][1].at(-1)).toBe(2);
  });

  test("a file that would have to read a NaN's sign stops, but JAX's sort need not", () => {
    const topK = `func.func @main(%x: tensor<3xf64>) -> tensor<2xi32> {
      %0:2 = chlo.top_k(%x, k = 2) : tensor<3xf64> -> (tensor<2xf64>, tensor<2xi32>)
      return %0#1 : tensor<2xi32>
    }`;
    const script = `import onnx, onnxruntime
session = onnxruntime.InferenceSession(given)
def run(x):
    try: return session.run(None, {session.get_inputs()[0].name: np.array(x)})[0].tolist()
    except Exception as fault: return str(fault)
answer([onnx.load(given).opset_import[0].version, run([-0.0, -np.inf, 0.0]), run([1, np.nan, 2])])`;
    expect(python(script, write("top", topK).path)).toEqual([
      18,
      [2, 0],
      expect.stringContaining("to hold no NaN"),
    ]);
    // It has a top_k and an argsort.
    const jets = Buffer.from(write("jets", textOf("leading_jets")).model).toString();
    expect(jets.match(/no NaN/g)).toHaveLength(1);
  });

  test("large weights go to external data", () => {
    const weights = Float64Array.from({ length: 200_000 }, (_, i) => i);
    const type = `tensor<${weights.length}xf64>`;
    const { path, model, data } = write(
      "large",
      `func.func @main(%x: ${type}) -> ${type} {
      %w = stablehlo.constant dense<"0x${Buffer.from(weights.buffer).toString("hex")}"> : ${type}
      %0 = stablehlo.add %x, %w : ${type}
      return %0 : ${type}
    }`,
    );
    expect([model.length < 1000, data.length]).toEqual([true, weights.byteLength]);
    const script = `import onnx, onnxruntime
onnx.checker.check_model(given, full_check=True)
session = onnxruntime.InferenceSession(given)
answer(session.run(None, {session.get_inputs()[0].name: np.ones(200_000)})[0][-1])`;
    expect(python(script, path)).toBe(200_000);
  });
});

test.each(MODELS.filter(usesLibrary))("%s is refused at the line of its linear algebra", (name) => {
  const text = textOf(name);
  const [refusal] = onnxEngine().unsupported(refined(text));
  expect(refusal.message).toMatch(/^ONNX cannot express/);
  expect(lineOf(text, refusal.span)).toMatch(/@(lapack|cusolver)_|cholesky|triangular/);
});

const SCALED_PRODUCT = `func.func @main(%x: tensor<2x2xf64>) -> tensor<2x2xf64> {
  %c = stablehlo.constant dense<0.1> : tensor<2x2xf64>
  %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<2x2xf64>, tensor<2x2xf64>) -> tensor<2x2xf64>
  %1 = stablehlo.multiply %0, %c : tensor<2x2xf64>
  return %1 : tensor<2x2xf64>
}`;
const identity = [fromValues("f64", [2, 2], [1, 0, 0, 1])];

test("a factor beside an f64 product keeps all its digits", async () => {
  const [result] = await execute(refined(SCALED_PRODUCT), identity, onnxEngine());
  expect(toValues(result)).toEqual([0.1, 0, 0, 0.1]);
});

test("f32 is a choice, and its error is measured", async () => {
  const executable = await onnxEngine({ useF32: true }).compile(refined(SCALED_PRODUCT));
  const [result] = (await executable.run(identity)).results;
  expect([result.dtype, result.data[0]]).toEqual(["f64", Math.fround(0.1)]);
  expect(executable.notes.at(-1).message).toContain(
    "result 0 by 1.5e-9 (1.5e-8 of its largest value)",
  );
});
