import type { Engine } from "@refinery/engines";
import { createOnnxEngine } from "@refinery/engines/onnx";

export function openOnnxEngine(useF32: boolean): Engine {
  return createOnnxEngine({
    useF32,
    async load() {
      const ort = await import("onnxruntime-web");
      // The build puts its WebAssembly beside the command.
      ort.env.wasm.wasmPaths = new URL("./", import.meta.url).href;
      // Its threads would keep the process alive.
      ort.env.wasm.numThreads = 1;
      return ort;
    },
  });
}
