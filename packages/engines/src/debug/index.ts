export { watchChecks } from "./checks.ts";
export { type Comparison, compareRuns, type Pair, type Parting } from "./compare.ts";
export { findNonFinite, type NonFiniteReport, type Origin } from "./non-finite.ts";
export { openProbe, type Probe, type Reading, type Runner } from "./probes.ts";
export { type Site, sitesOf } from "./sites.ts";
export { type Breakpoint, type Motion, type Place, Stepper } from "./stepper.ts";
export { survey, type Tally } from "./survey.ts";
