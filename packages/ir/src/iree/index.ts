export {
  type GpuAttribute,
  type GpuAttributes,
  parsePipelineOptions,
  type PipelineOptions,
  readGpuAttributes,
} from "./attributes.ts";
export { explainGpuAttribute } from "./explain.ts";
export { type Intrinsic, INTRINSICS } from "./intrinsics.ts";
export { type AxisFit, type TileFit, tileFits } from "./tiles.ts";
export { withWorkarounds } from "./workarounds.ts";
