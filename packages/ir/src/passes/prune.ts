import {
  functionsByName,
  type Module,
  type Op,
  type Region,
  type Value,
  walk,
} from "../core/module.ts";
import { calleesOf } from "../queries/effects.ts";

/** Drops each op that `removable` allows and whose results nothing uses, in nested regions too. */
export function prune(
  region: Region,
  removable: (op: Op) => boolean,
  used = new Set<Value>(),
): Region {
  const kept: Op[] = [];
  for (const op of region.ops.toReversed()) {
    const terminator = kept.length === 0;
    if (!terminator && removable(op) && !op.results.some((value) => used.has(value))) continue;
    for (const value of op.operands) used.add(value);
    kept.push({ ...op, regions: op.regions.map((nested) => prune(nested, removable, used)) });
  }
  return { arguments: region.arguments, ops: kept.reverse() };
}

/** Keeps `@main` and what it calls. */
export function withoutUncalled(module: Module): Module {
  const byName = functionsByName(module);
  const called = new Set(["main"]);
  for (const name of called) {
    const body = byName.get(name)?.body;
    if (!body) continue;
    walk(body, (op) => calleesOf(op).forEach((callee) => called.add(callee)));
  }
  return { ...module, functions: module.functions.filter(({ name }) => called.has(name)) };
}
