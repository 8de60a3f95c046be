// The worker's side of a table of measurements: what its columns are, and what they make of a model.
import type { InputFile, Port } from "@refinery/ir";
import { nameLookup } from "@refinery/runner";
import { rolesOf, type Series, seriesOf } from "@refinery/runner/fit";
import {
  elementCount,
  formatElement,
  InputError,
  isTable,
  type Tensor,
  withoutUnit,
} from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { assign, type Assignment } from "../open/assign.ts";
import { readArrayFiles } from "../open/worker.ts";
import { inputKey } from "../store/document.ts";
import type { Session } from "../worker/session.ts";
import { canMatch } from "./goal.ts";

/** An input's is its `inputKey`. */
export type Role = "unused" | "observed" | "sigma" | (string & {});

export interface Column {
  readonly name: string;
  readonly isNumeric: boolean;
  /** Its first values. */
  readonly preview: string;
  readonly role: Role;
}

export interface Table {
  readonly label: string;
  readonly arrays: ReadonlyMap<string, Tensor>;
  /** The result that it was read for, whose rank says whether it is columns or one array. */
  readonly result: Port;
  readonly columns: readonly Column[];
}

const MAX_COLUMNS = 200;

function previewOf(series: Series): string {
  try {
    const tensor = series.read();
    const count = elementCount(tensor.shape);
    const first = Array.from({ length: Math.min(count, 3) }, (_, i) => formatElement(tensor, i));
    return first.join(", ") + (count > first.length ? ", …" : "");
  } catch (fault) {
    // Giving it a role shows why.
    if (fault instanceof InputError) return "not numbers";
    throw fault;
  }
}

/** Undefined for arrays that are all named after inputs, and so are no measurements. */
export async function readTable(
  session: Session,
  files: readonly (File | InputFile)[],
  label: string,
  goal: Port,
  free: readonly string[],
): Promise<Table | undefined> {
  const { analysis } = session;
  const arrays = await readArrayFiles(session, files);
  const named = (ports: readonly Port[]) => {
    const find = nameLookup(ports);
    return (name: string): Port | undefined => ports[find(name) ?? find(withoutUnit(name)) ?? -1];
  };
  const argumentCalled = named(analysis.arguments);
  const names = seriesOf(arrays, 1).map(({ name }) => name);
  if (names.every(argumentCalled)) return undefined;

  const meant = names
    .filter((name) => !argumentCalled(name))
    .flatMap((name) => named(analysis.results.filter(canMatch))(name) ?? []);
  const result = meant.length === 1 ? meant[0] : goal;
  const series = seriesOf(arrays, result.shape.length);
  if (series.length > MAX_COLUMNS) {
    throw new InputError(
      `${label} has ${series.length} columns, and a fit takes up to ${MAX_COLUMNS}. Give one row for each measurement.`,
    );
  }
  // An archive may hold the starting values too.
  const scalarOf = (name: string) => {
    const [port, tensor] = [argumentCalled(name), arrays.get(name)];
    const isScalar = tensor && !isTable(tensor) && tensor.shape.length === 0;
    return isScalar && port?.shape.length === 0 ? inputKey(port.name) : undefined;
  };
  const index = analysis.results.findIndex(({ name }) => name === result.name);
  const rest = series.filter(({ name }) => !scalarOf(name));
  const { observed, sigma, inputs } = rolesOf(analysis, index, free, rest);
  const roles = new Map<string | undefined, Role>([
    ...Object.entries(inputs).map(([argument, name]) => [name, inputKey(argument)] as const),
    [sigma, "sigma"],
    [observed, "observed"],
  ]);
  // As `y` stands for the result, `x` does for a model's one axis.
  const axes = analysis.arguments.filter(
    ({ name, shape }) => shape.length > 0 && !free.includes(name),
  );
  const x = rest.find(({ name }) => /^x$/i.test(withoutUnit(name)) && !roles.has(name));
  if (x && axes.length === 1 && axes[0].shape.length === 1 && Object.keys(inputs).length === 0) {
    roles.set(x.name, inputKey(axes[0].name));
  }
  const columns = series.map((each) => {
    const { name, isNumeric } = each;
    const role = scalarOf(name) ?? roles.get(name) ?? "unused";
    // Of two with one name, only the first has the role.
    roles.delete(name);
    return { name, isNumeric, preview: previewOf(each), role };
  });
  return { label, arrays, result, columns };
}

export interface Measured extends Assignment {
  readonly observed: NamedTensor;
  readonly sigma: NamedTensor | undefined;
  readonly notes: readonly string[];
}

/** Throws unless every column can take its role. */
export function measure(session: Session, { label, arrays, result, columns }: Table): Measured {
  const series = seriesOf(arrays, result.shape.length);
  const withRole = (role: Role): NamedTensor | undefined => {
    const at = columns.findIndex((column) => column.role === role);
    return at < 0 ? undefined : { name: series[at].name, tensor: series[at].read() };
  };
  const observed = withRole("observed");
  if (!observed) throw new InputError("Say which column holds the measurements.");
  const given = session.analysis.arguments.flatMap(({ name }) => {
    const column = withRole(inputKey(name));
    return column ? [[name, column.tensor] as const] : [];
  });
  const data = { observed, sigma: withRole("sigma") };
  if (given.length === 0) return { ...data, inputs: {}, dropped: [], sizes: {}, notes: [] };
  const outcome = assign(session, new Map(given), label);
  if ("refusal" in outcome) throw new InputError(outcome.refusal);
  return { ...data, ...outcome.assignment, notes: outcome.notes };
}
