import type { Analysis, Port } from "@refinery/ir";
import {
  columnOf,
  InputError,
  isComplex,
  isFloat,
  isTable,
  quoted,
  type Tensor,
  wholeTable,
  withoutUnit,
} from "@refinery/tensor";
import { listed, nameLookup, words } from "../inputs/names.ts";

// Which part of a file of measurements is which.

/** An array of a file, or a column of a table. A column may turn out not to be numbers. */
export interface Series {
  readonly name: string;
  readonly isNumeric: boolean;
  /** Of an archive's array. A column has none. */
  readonly rank?: number;
  read(): Tensor;
}

/** A table stays whole for a result of its own shape, and otherwise gives its columns. */
export function seriesOf(
  arrays: Iterable<readonly [string, Tensor]>,
  resultRank: number,
): Series[] {
  return [...arrays].flatMap(([key, tensor]): Series[] => {
    if (!isTable(tensor))
      return [{ name: key, isNumeric: true, rank: tensor.shape.length, read: () => tensor }];
    const isRow = tensor.shape[0] === 1 && tensor.columns.length === 0;
    if (resultRank > 1 || isRow)
      return [{ name: key, isNumeric: true, read: () => wholeTable(tensor) }];
    return tensor.faults.map((fault, i) => ({
      name: tensor.columns[i] || (tensor.faults.length > 1 ? `column ${i + 1}` : key),
      isNumeric: fault === undefined,
      read: () => columnOf(tensor, i),
    }));
  });
}

const OBSERVED = /^(y|observed|measured|measurements?|data|values?)$/;
const ERROR =
  /^(sigmas?|σ|err|errors?|uncertainty|uncertainties|unc|std|stddev|stderr|sd|sem|dy|ey|yerr)$/;

const wordsOf = (name: string): string[] => words(withoutUnit(name));
const only = <T>(found: readonly T[]) => (found.length === 1 ? found[0] : undefined);

/** Finds the port that a column is named after, with or without a unit. */
export function portLookup(ports: readonly Port[]): (name: string) => Port | undefined {
  const find = nameLookup(ports);
  return (name) => ports[find(name) ?? find(withoutUnit(name)) ?? -1];
}

type Ports = Pick<Analysis, "arguments" | "results">;

/** The array result that one of these columns is named after, unless several are. */
export function resultCalled(analysis: Ports, names: readonly string[]): Port | undefined {
  const argument = portLookup(analysis.arguments);
  const result = portLookup(
    analysis.results.filter(
      ({ dtype, shape }) => shape.length > 0 && (isFloat(dtype) || isComplex(dtype)),
    ),
  );
  return only(names.flatMap((name) => (argument(name) ? [] : (result(name) ?? []))));
}

export interface Roles {
  /** Undefined where it cannot be told. */
  readonly observed: Series | undefined;
  readonly sigma: Series | undefined;
  /** By the name of the argument. An archive may hold scalars too. */
  readonly inputs: ReadonlyMap<string, Series>;
}

const isError = ({ name }: Series): boolean => wordsOf(name).some((word) => ERROR.test(word));

/** The errors of `observed`, and not of another column: `y_err`, but not `x_err`. */
function errorsOf(
  observed: Series | undefined,
  rest: readonly Series[],
  isRival: (series: Series) => boolean,
): Series | undefined {
  const without = (own: readonly string[]) =>
    rest.filter((each) => {
      const left = wordsOf(each.name).filter((word) => !own.includes(word));
      return each !== observed && ERROR.test(left.join(" "));
    });
  const bare = without([]);
  const named = without(wordsOf(observed?.name ?? "")).filter((each) => !bare.includes(each));
  if (named.length > 0) return only(named);
  // Among several measured columns, a bare `error` goes with the one before it.
  const measured = rest.filter((each) => each === observed || isRival(each));
  const ownerOf = (error: Series) =>
    measured.findLast((each) => rest.indexOf(each) < rest.indexOf(error));
  return only(without(["y"]).filter((error) => measured.length < 2 || ownerOf(error) === observed));
}

/** Goes by the names alone: a table with no header has no roles. The user may have `chosen` the measurements. */
export function rolesOf(
  { arguments: ports, results }: Ports,
  result: number,
  free: readonly string[],
  series: readonly Series[],
  chosen?: Series,
): Roles {
  const [argumentOf, resultOf] = [ports, results].map(portLookup);
  const axes = ports.filter(({ name, shape }) => shape.length > 0 && !free.includes(name));
  const inputs = new Map<string, Series>();
  const rest = series.filter((each) => {
    const port = each === chosen || series.length === 1 ? undefined : argumentOf(each.name);
    // A scalar called sigma is a width of the model's, and a column of that name is the errors.
    const isInput = port && (each.rank === 0 ? port.shape.length === 0 : axes.includes(port));
    if (isInput && !inputs.has(port.name)) inputs.set(port.name, each);
    return !isInput;
  });
  const called = (pattern: RegExp) => (each: Series) => pattern.test(wordsOf(each.name).join(" "));
  const named =
    chosen ??
    only(
      rest.filter(
        (each) =>
          resultOf(each.name) === results[result] || called(new RegExp(`^result${result}$`))(each),
      ),
    ) ??
    only(rest.filter(called(OBSERVED)));
  let left = rest.filter((each) => each.isNumeric && !isError(each));
  // As `y` stands for the result, `x` does for a model's one axis.
  const [x, axis] = [left.find(called(/^x$/)), only(axes)];
  if (x && x !== named && left.length > 1 && axis?.shape.length === 1 && !inputs.has(axis.name)) {
    inputs.set(axis.name, x);
    left = left.filter((each) => each !== x);
  }
  const observed = named ?? only(left) ?? only(series);
  const isRival = (each: Series) => resultOf(each.name) !== undefined || called(OBSERVED)(each);
  // An archive's array that is named after a free argument holds its start.
  const others = rest.filter(
    (each) => each === observed || !each.rank || !argumentOf(each.name)?.shape.length,
  );
  return { observed, sigma: errorsOf(observed, others, isRival), inputs };
}

/** The series that the user names, by its name or its number from 1. */
export function seriesNamed(series: readonly Series[], name: string): Series {
  const at =
    nameLookup(series)(name) ??
    nameLookup(series.map((s) => ({ name: withoutUnit(s.name) })))(name);
  const found = series[at ?? Number(name) - 1];
  if (!found)
    throw new InputError(`It has no ${quoted(name)}, only ${listed(series.map((s) => s.name))}.`);
  return found;
}
