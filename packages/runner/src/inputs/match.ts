import type { Analysis, Diagnostic, Port } from "@refinery/ir";
import {
  columnOf,
  elementCount,
  InputError,
  isTable,
  isVariable,
  quoted,
  reshape,
  type Tensor,
  wholeTable,
  within,
  withoutUnit,
} from "@refinery/tensor";
import { listed, nameLookup, namesakeOf, resembles } from "./names.ts";
import { placesByNumber } from "./numbering.ts";

/** An entry, or none, for each argument. */
export type Given = readonly (Tensor | undefined)[];

type Entry = readonly [key: string, tensor: Tensor];

export interface Matched {
  readonly inputs: (Tensor | undefined)[];
  /** Of what was left out, or is missing. */
  readonly notes: Diagnostic[];
}

/** Neither a table nor MATLAB can say whether one row is a vector, or one cell a scalar. */
export function fitRank(tensor: Tensor, rank: number): Tensor {
  const { fault, padded } = isVariable(tensor) ? tensor.variable : {};
  if (fault) throw new InputError(fault);
  if (!isTable(tensor) && !padded)
    return isVariable(tensor) ? reshape(tensor, tensor.shape) : tensor;
  const { shape } = isTable(tensor) ? wholeTable(tensor) : tensor;
  const count = elementCount(shape);
  if (padded && rank > shape.length)
    return reshape(tensor, [...shape, ...Array<number>(rank - shape.length).fill(1)]);
  if (rank === 0 && count === 1) return reshape(tensor, []);
  if (rank === 1 && tensor.shape.includes(count)) return reshape(tensor, [count]);
  return reshape(tensor, rank === 2 && tensor.shape.length === 1 ? [count, 1] : tensor.shape);
}

/** Splits each table whose header names arguments. Its other columns go to `spare`. */
function byColumns(ports: readonly Port[], entries: readonly Entry[], spare: string[]): Entry[] {
  const find = nameLookup(ports);
  const rankOf = (key: string) => ports[find(key) ?? -1]?.shape.length ?? -1;
  return entries.flatMap(([key, table]): Entry[] => {
    if (!isTable(table)) return [[key, table]];
    const names = table.columns.map((name) =>
      find(name) === undefined ? withoutUnit(name) : name,
    );
    const ranks = names.map(rankOf);
    const isWhole = rankOf(key) > 1 || (rankOf(key) >= 0 && names.length < 2);
    // One of the columns x, y, z is not the matrix x.
    const isPart = ranks.includes(-1) && ranks.some((rank) => rank > 1);
    if (isWhole || isPart || ranks.every((rank) => rank < 0)) return [[key, table]];
    spare.push(...names.filter((_, i) => ranks[i] < 0));
    return names.flatMap((name, i) => (ranks[i] < 0 ? [] : [[name, columnOf(table, i)]]));
  });
}

/** Renames a whole set of the model's own results after the arguments whose names they bear. */
function fedBack(analysis: Analysis, entries: readonly Entry[], spare: string[]): readonly Entry[] {
  const { arguments: ports, results } = analysis;
  const find = nameLookup(ports);
  const places = entries.map(([key]) =>
    find(key) === undefined ? Number(/^result(\d+)$/.exec(key)?.[1]) : NaN,
  );
  const own = places.filter((place) => place >= 0);
  const namesakes = results.map((result) => namesakeOf(result, ports));
  if (own.length !== results.length || own.some((place) => place >= results.length)) return entries;
  if (namesakes.every((at) => at === undefined)) return entries;
  return entries.flatMap(([key, tensor], i): Entry[] => {
    if (Number.isNaN(places[i])) return [[key, tensor]];
    const at = namesakes[places[i]];
    if (at === undefined) spare.push(key);
    return at === undefined ? [] : [[ports[at].name, tensor]];
  });
}

/** How many arguments of the original function the module may lack. Only JAX drops any. */
function droppedCount({ options, module, dimensions }: Analysis): number {
  const isStaticJax = dimensions.length === 0 && module.name?.startsWith("jit_");
  return options.hints?.droppedArguments?.length ?? (isStaticJax ? Infinity : 0);
}

function refuse(keys: readonly string[], ports: readonly Port[], meant?: Port): never {
  const names = listed(ports.map(({ name }) => name));
  const way = meant
    ? `Did you mean ${meant.name}? Rename it, or remove it.`
    : ports.length === 0
      ? "The model takes no arguments."
      : `Name each array after an argument (${names}) or number it (arg0 is the first), and remove the others.`;
  throw new InputError(`No argument matches ${listed(keys.map(quoted))}. ${way}`);
}

/**
 * Gives each argument its array, as docs/arrays.md describes. `supplied` has the places of the
 * arguments that the user gives in another way. Shapes and element types are not looked at.
 */
export function matchInputs(
  analysis: Analysis,
  arrays: Iterable<Entry>,
  supplied: readonly number[] = [],
): Matched {
  const ports = analysis.arguments;
  const spare: string[] = [];
  const split = byColumns(ports, [...arrays], spare);
  const columns = [...spare];
  const entries = fedBack(analysis, split, spare);
  const keys = entries.map(([key]) => key);
  const places = placesByNumber(analysis, keys, keys.map(nameLookup(ports)));
  const isAlone = ports.length === 1 && keys.length === 1;
  if (isAlone && !analysis.options.hints?.droppedArguments?.length) places[0] ??= 0;

  const wanting = ports.filter((_, i) => !places.includes(i) && !supplied.includes(i));
  // A workspace or a NetCDF file holds more than a model takes.
  const variables = entries.map(([, tensor]) => isVariable(tensor));
  const isUsed = variables.some((is, i) => is && places[i] !== undefined);
  const unplaced = keys.flatMap((key, i) =>
    places[i] === undefined ? [{ key, isSpare: isUsed && variables[i] }] : [],
  );
  const leftovers = unplaced.flatMap(({ key, isSpare }) => (isSpare ? [] : key));
  spare.push(...unplaced.flatMap(({ key, isSpare }) => (isSpare ? key : [])));
  for (const key of [...leftovers, ...spare]) {
    const meant = wanting.find(({ name }) => resembles(key, name));
    if (meant) refuse([key], ports, meant);
  }
  const lacks = wanting.some(({ contents }) => !contents);
  if (leftovers.length > (lacks ? 0 : droppedCount(analysis))) refuse(leftovers, ports);

  const inputs: Matched["inputs"] = ports.map(() => undefined);
  places.forEach((place, i) => {
    if (place === undefined) return;
    if (inputs[place]) {
      const earlier = quoted(keys[places.indexOf(place)]);
      throw new InputError(
        `${earlier} and ${quoted(keys[i])} both give the argument ${ports[place].name}. Remove one.`,
      );
    }
    const [key, tensor] = entries[i];
    if (isTable(tensor)) wholeTable(tensor);
    inputs[place] = within(key, () => fitRank(tensor, ports[place].shape.length));
  });
  const unused = [...leftovers, ...spare].map(quoted);
  const findResult = nameLookup(analysis.results);
  const measured = columns.find((name) => findResult(name) !== undefined);
  const way = measured ? ` If ${quoted(measured)} was measured, give the table to a fit.` : "";
  const message = `Left out ${listed(unused)}, which the model does not take.${way}`;
  const notes = entries.flatMap(([key, tensor], i): Diagnostic[] => {
    const warning = places[i] !== undefined && isVariable(tensor) && tensor.variable.warning;
    return warning
      ? [{ code: "missing-values", severity: "warning", message: `${key}: ${warning}` }]
      : [];
  });
  if (unused.length > 0) notes.push({ code: "unused-input", severity: "note", message });
  return { inputs, notes };
}
