export { withKernels } from "./engine.ts";
export * from "../custom-kernel.ts";
export { kernelScript, kernelUrl } from "./source.ts";
