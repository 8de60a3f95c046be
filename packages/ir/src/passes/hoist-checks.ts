import {
  customCallTarget,
  type Func,
  type Module,
  type Op,
  type Region,
  type Value,
  walk,
} from "../core/module.ts";
import type { Type } from "../core/types.ts";

/** `check.expect_eq` and the like, whether it is written as an op or as a custom call. */
export function checkName(op: Op): string | undefined {
  const name = customCallTarget(op) ?? op.name;
  return name.startsWith("check.") ? name : undefined;
}

function withBody(
  func: Func,
  args: readonly Value[],
  ops: readonly Op[],
  results: readonly Value[],
): Func {
  const terminator = {
    name: "func.return",
    operands: results,
    results: [],
    attributes: {},
    regions: [],
  };
  return {
    ...func,
    body: { arguments: args, ops: [...ops, terminator] },
    argumentAttributes: args.map(() => ({})),
    resultTypes: results.map(({ type }) => type),
    resultAttributes: results.map(() => ({})),
  };
}

export interface HoistedChecks {
  /** Its entry function returns what the checks look at, and no longer holds them. */
  readonly module: Module;
  readonly checks: readonly Op[];
  /** A static module of the checks alone, given the types of those results. It returns each `check.eq`. */
  readonly judge: (types: readonly Type[]) => Module;
}

/** Parts the checks at the top of a function from the work, so that any engine can do the work. */
export function hoistChecks(module: Module, entry: Func): HoistedChecks {
  const work: Region = { arguments: [], ops: entry.body.ops.slice(0, -1) };
  const used = new Set<Value>();
  walk(work, ({ operands }) => operands.forEach((value) => used.add(value)));
  const isHoisted = (op: Op) =>
    checkName(op) !== undefined && !op.results.some((value) => used.has(value));
  const checks = work.ops.filter(isHoisted);
  const rest = work.ops.filter((op) => !isHoisted(op));
  const hoisted = withBody(
    entry,
    entry.body.arguments,
    rest,
    checks.flatMap((op) => op.operands),
  );
  return {
    module:
      checks.length === 0
        ? module
        : { ...module, functions: module.functions.map((f) => (f === entry ? hoisted : f)) },
    checks,
    judge(types) {
      const args = types.map((type) => ({ type }));
      let next = 0;
      const ops = checks.map((op) => ({ ...op, operands: op.operands.map(() => args[next++]) }));
      const main = withBody(
        { ...entry, name: "main", visibility: "public" },
        args,
        ops,
        ops.flatMap((op) => op.results),
      );
      return { attributes: {}, functions: [main], others: [] };
    },
  };
}
