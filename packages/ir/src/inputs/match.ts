import {
  contiguous,
  elementCount,
  InputError,
  isTable,
  quoted,
  reshape,
  slice,
  type Table,
  type Tensor,
} from "@refinery/tensor";
import type { Analysis, Port } from "../analysis/analysis.ts";

/** `particles['position']`, `particles.position` and `Particles/position` are one name. */
function words(name: string): string[] {
  return name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Each spelling is tried in turn, and counts only when a single argument has it. */
const SPELLINGS: readonly ((name: string) => string)[] = [
  (name) => name,
  (name) => words(name).join(" "),
];

/** Finds a port by its name as users write it: `box` for `params['box']`, where that is not ambiguous. */
export function nameLookup(
  ports: readonly Pick<Port, "name">[],
): (key: string) => number | undefined {
  const index = (spell: (name: string) => string) => {
    const places = new Map<string, number | undefined>();
    ports.forEach(({ name }, i) =>
      places.set(spell(name), places.has(spell(name)) ? undefined : i),
    );
    return places;
  };
  const tables = SPELLINGS.map(index);
  const leaves = index((name) => words(/[^.[]*$/.exec(name)?.[0] ?? name).join(" "));
  return (key) =>
    SPELLINGS.map((spell, i) => tables[i].get(spell(key))).find((at) => at !== undefined) ??
    leaves.get(words(key).join(" "));
}

function numbered(key: string): { prefix: string; number: number } | undefined {
  const parts = /^(\D*)(\d+)\W*$/.exec(key);
  return parts ? { prefix: words(parts[1]).at(-1) ?? "", number: Number(parts[2]) } : undefined;
}

/** The places of keys that number every argument, from 0 or from 1, after one prefix. */
function completeNumbering(keys: readonly string[], count: number): number[] | undefined {
  const parts = keys.map(numbered).filter((part) => part !== undefined);
  if (parts.length !== count || keys.length !== count) return undefined;
  if (parts.some(({ prefix }) => prefix !== parts[0].prefix)) return undefined;
  const base = parts.some(({ number }) => number === 0) ? 0 : 1;
  const places = parts.map(({ number }) => number - base);
  return places.every((place) => place < count) ? places : undefined;
}

function placeByNumber(key: string, keys: readonly string[], count: number): number | undefined {
  const own = numbered(key);
  if (!own || !/^(|args?|arguments?|arr|array|in|inputs?)$/.test(own.prefix)) return undefined;
  const has = (number: number) =>
    keys.map(numbered).some((other) => other?.prefix === own.prefix && other.number === number);
  // MLIR counts %arg from 0. numpy.savez always writes an arr_0, and Reactant never does.
  if (own.prefix.startsWith("arg") || has(0)) return own.number;
  if (own.prefix === "arr" || has(count)) return own.number - 1;
  throw new InputError(
    `${quoted(key)} may count from 0 or from 1. Use the argument's name, or arg0 for the first.`,
  );
}

function columnsOf(table: Table): [string, Tensor][] {
  const [rows] = table.shape;
  const matrix = reshape(table, [rows, table.columns.length]);
  return table.columns.map((name, i) => {
    const column: Table = {
      ...reshape(contiguous(slice(matrix, [0, i], [rows, i + 1])), [rows]),
      columns: [],
    };
    // A header often gives the unit: "sigma (GeV)".
    return [name.replace(/\s+[([].*$/s, ""), column];
  });
}

/** A table cannot say whether one row is a vector, or one cell a scalar. */
function fitRank(tensor: Tensor, rank: number): Tensor {
  if (!isTable(tensor)) return tensor;
  const count = elementCount(tensor.shape);
  if (rank === 0 && count === 1) return reshape(tensor, []);
  if (rank === 1 && tensor.shape.includes(count)) return reshape(tensor, [count]);
  return reshape(tensor, rank === 2 && tensor.shape.length === 1 ? [count, 1] : tensor.shape);
}

function listed(names: readonly string[]): string {
  return names.slice(0, 12).join(", ") + (names.length > 12 ? `, … (${names.length} in all)` : "");
}

/**
 * Gives each argument its array: by name, else by the number in the key. A table goes whole to
 * the argument of its name, else column by column. An array left over is an InputError.
 * Shapes are checked by `sizesFromInputs`, and element types converted by `convertExactly`.
 */
export function matchInputs(
  analysis: Pick<Analysis, "arguments">,
  arrays: Iterable<readonly [string, Tensor]>,
): (Tensor | undefined)[] {
  const ports = analysis.arguments;
  const byName = nameLookup(ports);
  const entries = [...arrays].flatMap(([key, tensor]): (readonly [string, Tensor])[] => {
    const columns = isTable(tensor) && byName(key) === undefined ? columnsOf(tensor) : [];
    return columns.some(([name]) => byName(name) !== undefined) ? columns : [[key, tensor]];
  });
  const keys = entries.map(([key]) => key);
  let places = keys.map(byName);
  if (places.includes(undefined)) {
    const alone = ports.length === 1 && keys.length === 1 ? [0] : undefined;
    places =
      alone ??
      completeNumbering(keys, ports.length) ??
      places.map((place, i) => place ?? placeByNumber(keys[i], keys, ports.length));
  }
  const leftovers = keys.filter((_, i) => !((places[i] ?? Infinity) < ports.length));
  if (leftovers.length > 0) {
    const names = listed(ports.map(({ name }) => name));
    const way =
      ports.length === 0
        ? "The model takes no arguments."
        : `Name each array after an argument (${names}) or number it (arg0 is the first), and remove the others.`;
    throw new InputError(`No argument matches ${listed(leftovers.map(quoted))}. ${way}`);
  }
  const inputs: (Tensor | undefined)[] = ports.map(() => undefined);
  (places as number[]).forEach((place, i) => {
    if (inputs[place]) {
      const earlier = quoted(keys[places.indexOf(place)]);
      throw new InputError(
        `${earlier} and ${quoted(keys[i])} both give the argument ${ports[place].name}. Remove one.`,
      );
    }
    inputs[place] = fitRank(entries[i][1], ports[place].shape.length);
  });
  return inputs;
}
