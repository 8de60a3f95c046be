export {
  add,
  floordiv,
  keyOf,
  multiply,
  product,
  same,
  subtract,
  sum,
  variablesOf,
} from "../dims/arithmetic.ts";
export type { Atom } from "../dims/dim.ts";
export { axes, omit, pick } from "../ops/definition.ts";
export { sameDims, SizedBuilder } from "./builder.ts";
export * from "./form.ts";
export { readSized } from "./read.ts";
export { locateDimensions, type SizeSource } from "./signature.ts";
