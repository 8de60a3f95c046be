// Selects that branch around a costly arm.
import type { Expr } from "../expr/expr.ts";
import { push, scalar } from "./scalars.ts";
import { scalarType, type Scope, widthOf } from "./scope.ts";
import { eachVector, entwined, vectors } from "./vectors.ts";

/** Takes the lanes of the first vector where the third, a mask, is set. */
export const laneSelect = ({ target }: Scope): string =>
  target.module.relaxed ? "i32x4.relaxed_laneselect" : "v128.bitselect";

/** The locals that hold the select's value, or undefined if it is best computed without a branch. */
export function branching(scope: Scope, select: Expr): readonly number[] | undefined {
  const { args, type, op } = select;
  if (op !== "select" && op !== "rarely") return undefined;
  const { code, survey } = scope;
  const [test] = args;
  const [wide, mixed, width] = [scope.varies(select), scope.varies(test), widthOf(type)];
  const skipped = [1, 2].filter((operand) => survey.arms.skips(select, operand, mixed));
  if (skipped.length === 0) return undefined;

  const localsOf = (expr: Expr): readonly number[] =>
    wide ? vectors(scope, expr) : [scalar(scope, expr)];
  for (const expr of skipped.flatMap((operand) => survey.arms.shared(select, operand))) {
    if (scope.varies(expr)) vectors(scope, expr, expr.type === "bool" ? width : undefined);
    else scalar(scope, expr);
  }
  const mask = mixed ? vectors(scope, test, width) : [];
  const first = entwined(
    scope,
    localsOf(skipped.length === 2 ? select.like(0) : args[3 - skipped[0]]),
  );
  const result = wide
    ? eachVector(scope, width, (i) => code.get(first[i]))
    : first.map((local) => (code.get(local), scope.keep(scalarType(type))));

  for (const operand of skipped) {
    if (mixed) {
      code.get(mask[0]);
      for (const local of mask.slice(1)) code.get(local).op(operand === 1 ? "v128.or" : "v128.and");
      if (operand === 2) code.op("v128.not");
      code.op("v128.any_true");
    } else if (operand === 1) push(scope, test);
    else push(scope, test).op("i32.eqz");
    scope.conditionally(op === "select", () => {
      let values = localsOf(args[operand]);
      if (mixed) {
        const [onTrue, onFalse] = operand === 1 ? [values, result] : [result, values];
        values = eachVector(scope, width, (i) =>
          code.get(onTrue[i]).get(onFalse[i]).get(mask[i]).op(laneSelect(scope)),
        );
      }
      entwined(scope, values).forEach((local, i) => code.get(local).set(result[i]));
    });
  }
  return result;
}
