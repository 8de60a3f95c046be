export { type Backend, createOnnxEngine, type OnnxOptions } from "./engine.ts";
export { exportOnnx } from "./export.ts";
