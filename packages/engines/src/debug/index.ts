export { watchChecks } from "./checks.ts";
export { compareRuns, type Pair } from "./compare.ts";
export { findNonFinite } from "./non-finite.ts";
export { openProbe, type Probe } from "./probes.ts";
export { type Site, sitesOf } from "./sites.ts";
export { type Motion, type Place, Stepper } from "./stepper.ts";
export { survey } from "./survey.ts";
