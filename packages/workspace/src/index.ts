export { readBundle, writeBundle } from "./bundle.ts";
export * from "./document.ts";
export {
  documentFragment,
  hostedFragment,
  type LinkTarget,
  readFragment,
  withoutUnusedConstants,
} from "./link.ts";
export { offlinePage } from "./offline.ts";
export { fromParts, type Part, partBytes, toParts } from "./parts.ts";
export { writeScripts } from "./scripts.ts";
export { bindFormula } from "./inputs/fill.ts";
