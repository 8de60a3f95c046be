export { type Backend, createOnnxEngine, type OnnxOptions } from "./engine.ts";
export { exportOnnx, type OnnxExport } from "./export.ts";
