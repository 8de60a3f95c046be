// The page that webgpu.ts opens.
import { onnxEngine } from "../../../../web/src/worker/onnx-engine.ts";
import * as cases from "./cases.ts";
import { upstreamCase } from "./upstream.ts";

const engine = onnxEngine(false);

let dispatches = 0;
const { prototype } = GPUComputePassEncoder;
prototype.dispatchWorkgroups = new Proxy(Reflect.get(prototype, "dispatchWorkgroups"), {
  apply: (...call) => (dispatches++, Reflect.apply(...call)),
});

async function judge(all: Iterable<cases.Case>) {
  const verdicts = [];
  for (const given of all) {
    const before = dispatches;
    const isRefused = engine.unsupported(given.module).length > 0;
    const fault = isRefused ? "" : await cases.faultOf(given, engine);
    verdicts.push({ name: given.name, isRefused, fault, usedGpu: dispatches > before });
  }
  return verdicts;
}

/** The GPU has a product to do, so that the op shares a session with WebGPU. */
function* besideProduct(all: Iterable<cases.Case>) {
  const product = [...cases.specialProducts()].at(-2);
  for (const given of all) yield cases.together(given, product);
}

const suites = { ...cases };
Object.assign(globalThis, {
  products: (suite: string, ...args) => judge(suites[suite](...args)),
  others: (suite: string, ...args) => judge(besideProduct(suites[suite](...args))),
  program: async (name: string, text: string) => judge([await upstreamCase(name, text)]),
});
