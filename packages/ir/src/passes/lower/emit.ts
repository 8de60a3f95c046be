import type { Builder } from "../../build/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { attributesOf, type AttributesOf, type OpName } from "../../ops/registry.ts";
import type { Rewrite } from "../../build/rewrite.ts";

type Rules = {
  readonly [Name in OpName]?: (
    op: Op,
    b: Builder,
    attributes: AttributesOf<Name>,
  ) => ReturnType<Rewrite>;
};

export function byName(rules: Rules): Rewrite {
  const table = new Map(Object.entries(rules));
  return (op, b) => table.get(op.name)?.(op, b, attributesOf(op, op.name as OpName) as never);
}

/** New values take the names of those they replace, so that the debugger still finds them. */
export function keepingNames(rewrite: Rewrite): Rewrite {
  return (op, b) => {
    const before = b.ops.length;
    const results = rewrite(op, b);
    if (!results) return undefined;
    const made = new Set(b.ops.slice(before).flatMap((added) => added.results));
    op.results.forEach(({ name, span }, i) => {
      if (made.has(results[i])) Object.assign(results[i], { name, span });
    });
    return results;
  };
}

export function typesOf(values: readonly Value[]): Value["type"][] {
  return values.map((value) => value.type);
}

/** The same op on other operands. */
export function withOperands(b: Builder, op: Op, operands: readonly Value[]): Value[] {
  return b.add(op.name, operands, typesOf(op.results), op.attributes, op.regions);
}
