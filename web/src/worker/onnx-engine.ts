import type { Engine } from "@refinery/engines";
import { type Backend, createOnnxEngine } from "@refinery/engines/onnx";

/** The build without WebGPU is half the size. Both come from our own origin. */
async function load(backend: Backend) {
  const ort = await (backend === "webgpu"
    ? import("onnxruntime-web/webgpu")
    : import("onnxruntime-web/wasm"));
  ort.env.logLevel = "error";
  return ort;
}

export function onnxEngine(useF32: boolean): Engine {
  const hasWebGpu = async () =>
    "gpu" in navigator && (await navigator.gpu.requestAdapter()) !== null;
  return createOnnxEngine({ load, hasWebGpu, useF32 });
}
