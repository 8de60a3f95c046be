import type { Port } from "@refinery/ir";
import { InputError, quoted } from "@refinery/tensor";
import { distance } from "fastest-levenshtein";

type Named = readonly Pick<Port, "name">[];

/** `particles['position']`, `particles.position` and `Particles/position` are one name. */
export function words(name: string): string[] {
  return name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

const leafOf = (name: string): string => words(/[^.[]*$/.exec(name)?.[0] ?? name).join(" ");

/** Each spelling is tried in turn, and counts only when a single port has it. */
const SPELLINGS: readonly ((name: string) => string)[] = [
  (name) => name,
  (name) => words(name).join(" "),
];

/** Finds a port by its name as users write it: `box` for `params['box']`, where that is not ambiguous. */
export function nameLookup(ports: Named): (key: string) => number | undefined {
  const index = (spell: (name: string) => string) => {
    const places = new Map<string, number | undefined>();
    ports.forEach(({ name }, i) =>
      places.set(spell(name), places.has(spell(name)) ? undefined : i),
    );
    return places;
  };
  const tables = SPELLINGS.map(index);
  // The 0 of `result[0]` is a place, not a name.
  const leaves = index((name) => leafOf(name).replace(/^\d+$/, "?"));
  return (key) =>
    SPELLINGS.map((spell, i) => tables[i].get(spell(key))).find((at) => at !== undefined) ??
    leaves.get(words(key).join(" "));
}

/** Whether `key` looks like a slip of the pen for `name`. */
export function resembles(key: string, name: string): boolean {
  const [typed, meant] = [words(key).join(" "), leafOf(name)];
  return distance(typed, meant) <= Math.min(2, Math.max(typed.length, meant.length) / 3);
}

export function listed(names: readonly string[]): string {
  return names.slice(0, 12).join(", ") + (names.length > 12 ? `, … (${names.length} in all)` : "");
}

/** The place of a port that the user names, or numbers as `2`, `arg2` or `result2`. */
export function portIndex(ports: Named, key: string, kind: "argument" | "result"): number {
  const numbered = kind === "argument" ? /^(?:arg)?(\d+)$/i : /^(?:result)?(\d+)$/i;
  const index = nameLookup(ports)(key) ?? Number(numbered.exec(key)?.[1]);
  if (index < ports.length) return index;
  const known = listed(ports.map(({ name }, i) => `${i} (${name})`)) || "none";
  throw new InputError(`There is no ${kind} ${quoted(key)}. The model has ${known}.`);
}

/** The argument that a result is the next value of, if their names say so: `result.x` and `x`. */
export function namesakeOf(result: Pick<Port, "name">, args: Named): number | undefined {
  const path = words(result.name);
  if (path[0] === "result") path.shift();
  const find = nameLookup(args);
  const whole = path.some((word) => /\D/.test(word)) && !/^result\d+$/.test(result.name);
  return whole ? (find(path.join(" ")) ?? find(leafOf(result.name))) : undefined;
}
