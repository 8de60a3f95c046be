export {
  add,
  ceildiv,
  floordiv,
  keyOf,
  max,
  min,
  multiply,
  negate,
  product,
  same,
  subtract,
  sum,
} from "../../dims/arithmetic.ts";
export type { Atom } from "../../dims/dim.ts";
export { axes, omit, pick } from "../../ops/definition.ts";

export * from "./form.ts";
export { inlineCalls } from "./inline.ts";
export { readSized } from "./read.ts";
export { locateDimensions, type SizeSource } from "./signature.ts";
export { isPlatformIndex } from "../../analysis/signature.ts";
