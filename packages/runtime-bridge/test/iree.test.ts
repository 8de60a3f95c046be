import { printModule } from "@refinery/ir";
import { compareTensors, fromValues } from "@refinery/tensor";
import { afterAll, expect, test } from "vitest";
import { execute, toleranceFor, valuesOf, vector } from "../../engines/test/run.ts";
import { GRAPH_OPS, RandomGraph } from "../../engines/test/wasm/random-graphs.ts";
import { python } from "../../tensor/test/python.ts";
import { localBridge } from "../src/server/index.ts";
import { WORKER_FOLDER } from "../src/server/worker-source.ts";

const bridge = localBridge({});
afterAll(() => bridge.close());
const iree = () => bridge.engine({ runtime: "iree", device: "cpu" });

// Each compile takes a second, so the usual run keeps to the ops that have a workaround.
const runs = process.env.REFINERY_RUNS;
const NAMES = runs
  ? Object.keys(GRAPH_OPS)
  : ["powers", "convert", "dynamicSlices", "sort", "scatter"];

test.each(NAMES)(
  "IREE's %s is the interpreter's",
  async (name) => {
    for (let seed = 0; seed < Number(runs ?? 5); seed++) {
      const graph = new RandomGraph(977 * seed + name.length);
      GRAPH_OPS[name](graph);
      const module = graph.module();
      const actual = await execute(module, graph.inputs, await iree()).catch((fault) => {
        if (!runs || !/IREE/.test(fault.message)) throw fault;
      });
      if (!actual) continue;
      (await execute(module, graph.inputs)).forEach((expected, i) => {
        const { message } = compareTensors(
          actual[i],
          expected,
          toleranceFor(expected, 1e-12, 1e-5),
        );
        if (message) expect.fail(`result ${i}: ${message}\n${printModule(module)}`);
      });
    }
  },
  600_000,
);

test("an update may overlap the slice that it came from", async () => {
  const text = `func.func @main(%x: tensor<6xf64>, %from: tensor<i32>, %to: tensor<i32>) -> tensor<6xf64> {
    %0 = stablehlo.dynamic_slice %x, %from, sizes = [4] : (tensor<6xf64>, tensor<i32>) -> tensor<4xf64>
    %1 = stablehlo.dynamic_update_slice %x, %0, %to : (tensor<6xf64>, tensor<4xf64>, tensor<i32>) -> tensor<6xf64>
    return %1 : tensor<6xf64>
  }`;
  const inputs = [vector(0, 1, 2, 3, 4, 5), ...[0, 1].map((i) => fromValues("i32", [], [i]))];
  expect(await valuesOf(text, inputs, await iree())).toEqual([[0, 0, 1, 2, 3, 5]]);
});

test("powers have their signs and special values", async () => {
  const text = `func.func @main(%x: tensor<7xf64>, %y: tensor<7xf64>) -> tensor<7xf64> {
    %0 = stablehlo.power %x, %y : tensor<7xf64>
    return %0 : tensor<7xf64>
  }`;
  const inputs = [vector(-1, -1, -2, 0, -0, 0, NaN), vector(3, 2, 0.5, 0, -1, 2, 0)];
  expect(await valuesOf(text, inputs, await iree())).toEqual([[-1, 1, NaN, 1, -Infinity, 0, 1]]);
});

test("off Linux, only some f64 functions need the system's linker, and its absence is explained", () => {
  const said = python(
    `import os
sys.path.insert(0, given)
import iree_compiler
sys.platform, os.environ["PATH"] = "darwin", ""
def outcome(op, dtype):
    t = f"tensor<4x{dtype}>"
    text = f"func.func @main(%x: {t}) -> {t} {{ %0 = stablehlo.{op} %x : {t} \\n return %0 : {t} }}"
    try: return len(iree_compiler.compile_module(text.encode(), "cpu", {})) > 0
    except RuntimeError as error: return str(error)
answer([outcome("exponential", "f64"), outcome("sine", "f64")])`,
    WORKER_FOLDER,
  );
  expect(said).toEqual([true, expect.stringMatching(/linker.*xcode-select --install/)]);
});
