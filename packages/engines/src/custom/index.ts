export { withKernels } from "./engine.ts";
export * from "./kernel.ts";
export { kernelUrl } from "./source.ts";
