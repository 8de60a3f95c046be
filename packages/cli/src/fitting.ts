import type { Diagnostic } from "@refinery/ir";
import { listed, matchInputs, type Plan, portIndex } from "@refinery/runner";
import {
  type Bounds,
  fittedResult,
  freedomsOf,
  resultCalled,
  type Roles,
  rolesOf,
  type Series,
  seriesNamed,
  seriesOf,
} from "@refinery/runner/fit";
import { compareTensors, convertExactly, InputError, type Tensor, within } from "@refinery/tensor";
import type { FitSetup, NamedTensor } from "@refinery/workspace";
import { type Opened, pathAndKey, readArrayFiles } from "./open.ts";
import { type Request, requested } from "./settle.ts";

// Setting a fit up, for the command, the library and Python.

type Entry = readonly [string, Tensor];

/** The arrays of a file of measurements. */
export interface Table {
  readonly name: string;
  readonly arrays: readonly Entry[];
  /** The column that the user chose, by its name or its number from 1. */
  readonly key?: string | undefined;
}

/** Reads `FILE` or `FILE:KEY`. */
export async function tableAt(spec: string): Promise<Table> {
  const [name, key] = pathAndKey(spec);
  return { name, arrays: await readArrayFiles([name], { byColumn: true }), key };
}

export interface FitRequest {
  readonly free?: readonly string[] | undefined;
  readonly bounds?: Bounds | undefined;
  readonly of?: string | undefined;
  readonly minimize?: string | undefined;
  readonly observed?: NamedTensor | Table | undefined;
  /** Text names a column of the measurements' table, or is `none`. */
  readonly sigma?: NamedTensor | Table | string | undefined;
}

const read = (series: Series): NamedTensor => ({ name: series.name, tensor: series.read() });

/** The part of a table that plays a role, and the roles of the rest. */
function partOf(
  { analysis }: Opened,
  setup: FitSetup,
  { name, arrays, key }: Table,
  role: "observed" | "sigma",
): { part: Series; roles: Roles; series: Series[] } {
  const result = fittedResult(analysis, setup, true);
  const series = seriesOf(arrays, analysis.results[result].shape.length);
  const chosen = key === undefined ? undefined : within(name, () => seriesNamed(series, key));
  const free = setup.free.map((each) => each.name);
  const roles = rolesOf(analysis, result, free, series, role === "observed" ? chosen : undefined);
  const part = chosen ?? (series.length === 1 ? series[0] : roles[role]);
  if (part) return { part, roles, series };
  throw new InputError(
    `${name} holds ${listed(series.map((each) => each.name)) || "no numbers"}. Which is ${role}? Call it ${role === "sigma" ? "sigma" : "y"}, or name it after its file, as FILE:NAME or FILE:2.`,
  );
}

/** The request over a bundle's own fit, and the inputs that its table holds. */
export function setupOf(
  opened: Opened,
  { free, bounds, of, minimize, observed, sigma }: FitRequest,
): { setup: FitSetup; inputs: ReadonlyMap<string, Series>; spare: string[] } {
  const { analysis, document } = opened;
  const stored = document?.fit;
  const table = observed && "arrays" in observed ? observed : undefined;
  const names = table?.key ? [table.key] : seriesOf(table?.arrays ?? [], 1).map(({ name }) => name);
  const key = minimize ?? of;
  const named =
    key === undefined
      ? resultCalled(analysis, names)
      : analysis.results[portIndex(analysis.results, key, "result")];
  let setup: FitSetup = {
    ...(minimize === undefined && stored),
    ...(named && { result: named.name }),
    free: freedomsOf(analysis, free ?? stored?.free ?? [], bounds),
  };
  const found = table && partOf(opened, setup, table, "observed");
  // Stored errors are those of other measurements.
  if (observed)
    setup = {
      ...setup,
      observed: "tensor" in observed ? observed : read(found!.part),
      sigma: undefined,
    };

  function errors(): NamedTensor | undefined {
    if (sigma === undefined) return found?.roles.sigma ? read(found.roles.sigma) : setup.sigma;
    if (sigma === "none") return undefined;
    if (typeof sigma !== "string")
      return "tensor" in sigma ? sigma : read(partOf(opened, setup, sigma, "sigma").part);
    if (table) return read(partOf(opened, setup, { ...table, key: sigma }, "sigma").part);
    throw new InputError(
      `The errors are to be the column ${sigma}, but no table of measurements is given.`,
    );
  }
  setup = { ...setup, sigma: errors() };
  const inputs = found?.roles.inputs ?? new Map<string, Series>();
  const used = [found?.part, found?.roles.sigma, ...inputs.values()];
  const spare = found?.series.filter(
    (each) => each.isNumeric && !used.includes(each) && each.name !== setup.sigma?.name,
  );
  return { setup, inputs, spare: spare?.map(({ name }) => name) ?? [] };
}

const isSame = (given: Tensor, column: Tensor): boolean =>
  compareTensors(convertExactly(given, column.dtype).tensor, column, { rtol: 1e-6, atol: 0 }).equal;

/**
 * The request with a table's inputs. Its arrays go with its measurements, so other values for them
 * cannot be meant. Its scalars give way.
 */
export function requestedWith(
  opened: Opened,
  request: Request,
  table: ReadonlyMap<string, Series>,
): { plan: Plan; notes: Diagnostic[] } {
  const { analysis } = opened;
  const ports = analysis.arguments;
  const place = (name: string) => portIndex(ports, name, "argument");
  const typed = Object.keys({ ...request.values, ...request.formulas }).map(place);
  const supplied = [...typed, ...[...table.keys()].map(place)];
  const { inputs: given, notes } = matchInputs(analysis, request.arrays ?? [], supplied);
  for (const [name, series] of table) {
    const [other, isTyped] = [given[place(name)], typed.includes(place(name))];
    const tensor = series.read();
    if (series.rank !== 0 && (isTyped || (other && !isSame(other, tensor))))
      throw new InputError(
        `${name} is given with the measurements too, with other values. Remove one.`,
      );
    if (!isTyped) given[place(name)] ??= tensor;
  }
  const arrays = given.flatMap((tensor, i): Entry[] => (tensor ? [[ports[i].name, tensor]] : []));
  const found = requested(opened, { ...request, arrays });
  return { plan: found.plan, notes: [...notes, ...found.notes] };
}
