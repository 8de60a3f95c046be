import type { Rule } from "../ops/site.ts";

/** No routine is compiled yet: each goes to the interpreter. */
export const linearAlgebra: Rule = () => undefined;
