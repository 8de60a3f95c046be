import * as ort from "onnxruntime-web";
import { createOnnxEngine, type OnnxOptions } from "../../src/onnx/index.ts";

ort.env.wasm.numThreads = 1;

export const onnxEngine = (options: Partial<OnnxOptions> = {}) =>
  createOnnxEngine({ load: async () => ort, ...options });
