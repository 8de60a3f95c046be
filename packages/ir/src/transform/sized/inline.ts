import { fail, grouped } from "../../core/diagnostic.ts";
import { calleeOf, type Location, yielded } from "../../core/module.ts";
import type { SizedModule, SizedOp, SizedRegion, SizedValue } from "./form.ts";

/**
 * The entry's body with every call replaced by what it calls. Refuses to grow past `limit` ops.
 * With `keepsCallers`, each op's location also says where its function was called.
 */
export function inlineCalls(
  { functions }: SizedModule,
  limit: number,
  keepsCallers = false,
): SizedRegion {
  const bodies = new Map(functions.map(({ name, body }) => [name, body]));
  const values = new Map<SizedValue, SizedValue>();
  const use = (value: SizedValue) => values.get(value) as SizedValue;
  const bind = (own: readonly SizedValue[], given = own.map((value) => ({ ...value }))) => {
    own.forEach((value, i) => values.set(value, given[i]));
    return given;
  };
  let count = 0;

  function copyInto(made: SizedOp[], ops: readonly SizedOp[], caller?: Location): SizedOp[] {
    for (const op of ops) {
      if (++count > limit)
        fail(
          "too-large",
          `With its functions written out, the model passes the limit of ${grouped(limit)} ops. Put repeated steps in a loop.`,
          op.span,
        );
      const operands = op.operands.map(use);
      const callee = bodies.get(calleeOf(op) ?? "");
      const location: Location | undefined =
        caller && op.location
          ? { kind: "callsite", callee: op.location, caller }
          : (op.location ?? caller);
      if (callee) {
        bind(callee.arguments, operands);
        copyInto(made, callee.ops.slice(0, -1), keepsCallers ? location : undefined);
        bind(op.results, yielded(callee).map(use));
      } else {
        const regions = op.regions.map((region) => copy(region, caller));
        made.push({ ...op, location, operands, regions, results: bind(op.results) });
      }
    }
    return made;
  }

  function copy(region: SizedRegion, caller?: Location): SizedRegion {
    return { arguments: bind(region.arguments), ops: copyInto([], region.ops, caller) };
  }

  return copy(functions[0].body);
}
