export * from "./kernel.ts";
export { kernelUrl } from "./source.ts";
