// The worker's side of a table of measurements: what its columns are, and what they make of a model.
import type { InputFile, Port } from "@refinery/ir";
import { portLookup, resultCalled, rolesOf, type Series, seriesOf } from "@refinery/runner/fit";
import { elementCount, formatElement, InputError, type Tensor } from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { assign, type Assignment } from "../open/assign.ts";
import { readArrayFiles } from "../open/worker.ts";
import { inputKey } from "../store/document.ts";
import type { Session } from "../worker/session.ts";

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
  const names = seriesOf(arrays, 1).map(({ name }) => name);
  if (names.every(portLookup(analysis.arguments))) return undefined;

  const result = resultCalled(analysis, names) ?? goal;
  const series = seriesOf(arrays, result.shape.length);
  if (series.length > MAX_COLUMNS) {
    throw new InputError(
      `${label} has ${series.length} columns, and a fit takes up to ${MAX_COLUMNS}. Give one row for each measurement.`,
    );
  }
  const index = analysis.results.findIndex(({ name }) => name === result.name);
  const { observed, sigma, inputs } = rolesOf(analysis, index, free, series);
  const roles = new Map<Series | undefined, Role>([
    ...[...inputs].map(([argument, each]) => [each, inputKey(argument)] as const),
    [sigma, "sigma"],
    [observed, "observed"],
  ]);
  const columns = series.map((each) => {
    const { name, isNumeric } = each;
    return { name, isNumeric, preview: previewOf(each), role: roles.get(each) ?? "unused" };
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
