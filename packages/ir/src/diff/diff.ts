import type { Func, Module, Value } from "../core/module.ts";
import { entriesOf, type Entry, type Line } from "./lines.ts";
import { matchKeys } from "./match.ts";

export type { Line };

export interface DiffRow {
  readonly kind: "same" | "changed" | "removed" | "added";
  readonly before?: Line;
  readonly after?: Line;
  /** For a changed row, what differs. */
  readonly differences?: readonly ("types" | "attributes" | "operands")[];
}

/** By name, and then the rest in order, if their signatures have the same length. */
function pairFunctions(a: Module, b: Module): [Func | undefined, Func | undefined][] {
  const byName = new Map(b.functions.map((func) => [func.name, func]));
  const names = new Set(a.functions.map(({ name }) => name));
  const spare = new Set(b.functions.filter(({ name }) => !names.has(name)));
  const renamed = (func: Func): Func | undefined => {
    for (const other of spare) {
      const isAlike =
        other.body.arguments.length === func.body.arguments.length &&
        other.resultTypes.length === func.resultTypes.length;
      if (isAlike && spare.delete(other)) return other;
    }
    return undefined;
  };
  const pairs = a.functions.map((func): [Func, Func | undefined] => [
    func,
    byName.get(func.name) ?? renamed(func),
  ]);
  return [...pairs, ...Array.from(spare, (func): [undefined, Func] => [undefined, func])];
}

const KEYS = [
  ({ depth, name, attributes, types }: Entry): string => `${depth} ${name} ${attributes} ${types}`,
  ({ depth, name }: Entry): string =>
    `${depth} ${name.replace(/\.(real_)?dynamic_(?=broadcast|iota|reshape|pad|gather)/, ".")}`,
];

/** Pairs what is identical first, and then what has the same name in each gap that is left. */
function pairEntries(
  left: readonly Entry[],
  right: readonly Entry[],
  level = 0,
): [Entry | undefined, Entry | undefined][] {
  if (level === KEYS.length || left.length === 0 || right.length === 0) {
    return [
      ...left.map((entry): [Entry, undefined] => [entry, undefined]),
      ...right.map((entry): [undefined, Entry] => [undefined, entry]),
    ];
  }
  const pairs: [Entry | undefined, Entry | undefined][] = [];
  let [i, j] = [0, 0];
  for (const [x, y] of [
    ...matchKeys(left.map(KEYS[level]), right.map(KEYS[level])),
    [left.length, right.length],
  ]) {
    for (const pair of pairEntries(left.slice(i, x), right.slice(j, y), level + 1))
      pairs.push(pair);
    if (x < left.length) pairs.push([left[x], right[y]]);
    [i, j] = [x + 1, y + 1];
  }
  return pairs;
}

const line = ({ text, depth, span }: Entry): Line => ({ text, depth, span });

/** Compares by structure: the names of values and functions, locations and the order of attributes do not count. */
export function diffModules(a: Module, b: Module): DiffRow[] {
  const functions = pairFunctions(a, b);
  const oldNames = new Map(functions.map(([before, after]) => [after?.name, before?.name]));
  const twins = new Map<Value, Value>();
  return functions.flatMap(([first, second]) => {
    const left = first ? entriesOf(first, (name) => name) : [];
    const right = second ? entriesOf(second, (name) => oldNames.get(name) ?? name) : [];
    return pairEntries(left, right).flatMap(([before, after]): DiffRow[] => {
      if (!before || !after)
        return before
          ? [{ kind: "removed", before: line(before) }]
          : after
            ? [{ kind: "added", after: line(after) }]
            : [];
      before.defines.forEach((value, i) => twins.set(value, after.defines[i]));
      if (before.name !== after.name)
        return [
          { kind: "removed", before: line(before) },
          { kind: "added", after: line(after) },
        ];
      const isWiredAlike =
        before.operands.length === after.operands.length &&
        before.operands.every((value, i) => twins.get(value) === after.operands[i]);
      const differences = [
        ...(before.types === after.types ? [] : ["types" as const]),
        ...(before.attributes === after.attributes ? [] : ["attributes" as const]),
        ...(isWiredAlike ? [] : ["operands" as const]),
      ];
      const sides = { before: line(before), after: line(after) };
      return [
        differences.length > 0
          ? { kind: "changed", ...sides, differences }
          : { kind: "same", ...sides },
      ];
    });
  });
}
