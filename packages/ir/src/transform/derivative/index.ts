export { authorDerivative, hasAuthorDerivative } from "./author.ts";
export { type Derivative, type DerivativeOptions, differentiate } from "./differentiate.ts";
