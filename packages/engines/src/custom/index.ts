export { withKernels } from "./engine.ts";
export * from "./kernel.ts";
export { kernelScript, kernelUrl } from "./source.ts";
