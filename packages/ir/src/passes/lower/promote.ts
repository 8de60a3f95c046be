import type { Op } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import type { TensorType } from "../../core/types.ts";
import type { Rewrite } from "../../build/rewrite.ts";
import { withOperands } from "./emit.ts";

/** For each operand that a body combines, the scalar type that the body takes it as. */
export function bodyTypes(op: Op): (TensorType | undefined)[] | undefined {
  const of = (region: number) => op.regions[region].arguments.map(tensorOf);
  switch (op.name) {
    case "stablehlo.reduce":
    case "stablehlo.reduce_window":
      return of(0);
    case "stablehlo.scatter": {
      const types = of(0).slice(op.results.length);
      return [...types, undefined, ...types];
    }
    case "stablehlo.select_and_scatter":
      return [of(0)[0], ...of(1)];
    default:
      return undefined;
  }
}

/** A body may accumulate in a wider type than its operands have. */
export const promoteToBody: Rewrite = (op, b) => {
  const wanted = bodyTypes(op);
  if (!wanted) return undefined;
  const operands = op.operands.map((value, i) =>
    wanted[i] ? b.convert(value, wanted[i].dtype) : value,
  );
  const same = operands.every((value, i) => value === op.operands[i]);
  return same ? undefined : withOperands(b, op, operands);
};
