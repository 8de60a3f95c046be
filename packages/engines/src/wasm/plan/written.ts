// What can be read off a kernel once it is written.
import { visit } from "../expr/expr.ts";
import type { Node } from "../graph/node.ts";
import { eachStatement, rootsOf, type Statement } from "../graph/statement.ts";

export interface Written {
  readonly statements: readonly Statement[];
  /** The arrays from before the step that it needs. */
  readonly uses: ReadonlySet<Node>;
  /** Its expressions, and the most times that one of them is computed. */
  readonly size: number;
  readonly trips: number;
}

export function written(statements: readonly Statement[], given: Iterable<Node> = []) {
  const found = { statements, uses: new Set(given), size: 0, trips: 1 };
  visit(rootsOf(statements), ({ op, data, loop }) => {
    if (op === "load") found.uses.add(data as Node);
    found.size++;
    found.trips = Math.max(found.trips, loop?.trips ?? 1);
  });
  return found;
}

/** Whether each element of `input` is read only for the stores at its own position. */
export function readsInPlace(statements: readonly Statement[], input: Node): boolean {
  let safe = true;
  eachStatement(statements, (statement) => {
    if (statement.kind !== "stores") return;
    const stored = new Set(statement.stores.map(({ position }) => position));
    visit(rootsOf([statement]), ({ op, data, args }) => {
      if (op === "load" && data === input && !stored.has(args[0])) safe = false;
    });
  });
  return safe;
}

/** Whether the statements only load each element and store it at the same position. */
export function onlyCopies(statements: readonly Statement[], input: Node): boolean {
  let copies = true;
  eachStatement(statements, (statement) => {
    for (const { position, value } of statement.kind === "stores" ? statement.stores : [])
      copies &&= value.op === "load" && value.data === input && value.args[0] === position;
  });
  return copies;
}
