export { heldFormulas } from "./cautions.ts";
export { type Data, dataFor } from "./data.ts";
export {
  Fit,
  fit,
  type FitOptions,
  type FitOutcome,
  type FitStep,
  fittedResult,
  propagated,
} from "./fit.ts";
export { formatEstimate } from "./format.ts";
export * from "./measurements.ts";
export { type Bounds, freedomsOf, withFitted } from "./setup.ts";
export { canBeFree, numbersOf } from "./parameters.ts";
export * from "./sensitivity.ts";
