export { readGpuAttributes } from "@refinery/ir/iree";
