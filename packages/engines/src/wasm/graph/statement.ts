import type { Expr, Loop } from "../expr/expr.ts";
import type { Carry } from "../expr/reduction.ts";
import type { Node } from "./node.ts";

/** `position` counts storage slots, of which a complex element has two. */
export interface Store {
  readonly node: Node;
  readonly position: Expr;
  readonly value: Expr;
}

/** Every value is computed before the first is stored, so that a kernel can work in place. */
export interface Stores {
  readonly kind: "stores";
  readonly stores: Store[];
}

export interface Repeat {
  readonly kind: "repeat";
  readonly loop: Loop;
  readonly body: readonly Statement[];
  readonly carry: Carry | undefined;
}

export type Statement = Stores | Repeat;

/** Calls `visitor` on each statement, nested ones included. */
export function eachStatement(
  statements: readonly Statement[],
  visitor: (statement: Statement) => void,
): void {
  for (const statement of statements) {
    visitor(statement);
    if (statement.kind === "repeat") eachStatement(statement.body, visitor);
  }
}

/** The expressions that the statements use directly. */
export function rootsOf(statements: readonly Statement[]): Expr[] {
  const roots: Expr[] = [];
  eachStatement(statements, (statement) => {
    if (statement.kind === "stores")
      for (const { position, value } of statement.stores) roots.push(position, value);
    else if (statement.carry) roots.push(...statement.carry.first, ...statement.carry.next);
  });
  return roots;
}
