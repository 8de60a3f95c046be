import type { Analysis } from "@refinery/ir";
import {
  columnOf,
  InputError,
  isTable,
  quoted,
  type Tensor,
  wholeTable,
  within,
  withoutUnit,
} from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { listed, nameLookup, words } from "../inputs/names.ts";

// Which part of a file of measurements is which.

/** An array of a file, or a column of a table. A column may turn out not to be numbers. */
export interface Series {
  readonly name: string;
  readonly isNumeric: boolean;
  read(): Tensor;
}

/** A table stays whole for a result of its own shape, and otherwise gives its columns. */
export function seriesOf(
  arrays: Iterable<readonly [string, Tensor]>,
  resultRank: number,
): Series[] {
  return [...arrays].flatMap(([key, tensor]): Series[] => {
    if (!isTable(tensor)) return [{ name: key, isNumeric: true, read: () => tensor }];
    const isRow = tensor.shape[0] === 1 && tensor.columns.length === 0;
    if (resultRank > 1 || isRow)
      return [{ name: key, isNumeric: true, read: () => within(key, () => wholeTable(tensor)) }];
    return tensor.faults.map((fault, i) => ({
      name: tensor.columns[i] || (tensor.faults.length > 1 ? `column ${i + 1}` : key),
      isNumeric: fault === undefined,
      read: () => within(key, () => columnOf(tensor, i)),
    }));
  });
}

const OBSERVED = /^(y|observed|measured|measurements?|data|values?)$/;
const ERROR =
  /^(sigmas?|σ|err|errors?|uncertainty|uncertainties|unc|std|stddev|stderr|sd|sem|dy|ey|yerr)$/;

const wordsOf = (name: string): string[] => words(withoutUnit(name));
const only = (found: readonly { name: string }[]) =>
  found.length === 1 ? found[0].name : undefined;

export interface Roles {
  /** Each is the name of a series. Undefined where it cannot be told. */
  readonly observed: string | undefined;
  readonly sigma: string | undefined;
  /** From an argument's name to the series that holds it. */
  readonly inputs: Readonly<Record<string, string>>;
}

/** Goes by the names alone: a table with no header has no roles. */
export function rolesOf(
  { arguments: ports, results }: Pick<Analysis, "arguments" | "results">,
  result: number,
  free: readonly string[],
  series: readonly Pick<Series, "name" | "isNumeric">[],
): Roles {
  const findArgument = nameLookup(ports);
  const inputs = new Map<string, string>();
  const rest = series.filter(({ name }) => {
    const port = ports[findArgument(name) ?? findArgument(withoutUnit(name)) ?? -1];
    // A scalar called sigma is a width of the model's, not this column of errors.
    const isInput = port && port.shape.length > 0 && !free.includes(port.name) && series.length > 1;
    if (isInput && !inputs.has(port.name)) inputs.set(port.name, name);
    return !isInput;
  });
  const findResult = nameLookup(results);
  const called = (test: (name: string) => boolean) =>
    only(rest.filter(({ name }) => test(wordsOf(name).join(" "))));
  const observed =
    called((name) => findResult(name) === result || name === `result${result}`) ??
    called((name) => OBSERVED.test(name)) ??
    only(
      rest.filter(({ name, isNumeric }) => isNumeric && !wordsOf(name).some((w) => ERROR.test(w))),
    ) ??
    only(series);
  // The error of the measurement, and not of an input: `y_err`, but not `x_err`.
  const own = [...wordsOf(observed ?? ""), "y"];
  const sigma = called((name) =>
    ERROR.test(
      name
        .split(" ")
        .filter((word) => !own.includes(word))
        .join(" "),
    ),
  );
  return { observed, sigma, inputs: Object.fromEntries(inputs) };
}

/** The series that the user names, by its name or its number from 1. */
export function seriesNamed(series: readonly Series[], name: string): NamedTensor {
  const at =
    nameLookup(series)(name) ??
    nameLookup(series.map((s) => ({ name: withoutUnit(s.name) })))(name);
  const found = series[at ?? Number(name) - 1];
  if (!found)
    throw new InputError(`It has no ${quoted(name)}, only ${listed(series.map((s) => s.name))}.`);
  return { name: found.name, tensor: found.read() };
}
