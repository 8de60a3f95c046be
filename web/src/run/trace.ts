import { contiguous, type Tensor } from "@refinery/tensor";

/** The scalar results of a played run, at each step from `first` on. */
export interface Trace {
  readonly first: number;
  /** By result name: its values, and for a complex one its imaginary parts after them. They grow in place. */
  readonly columns: ReadonlyMap<string, readonly number[][]>;
}

/** With a step's scalars, in place of any that it had. */
export function traced(
  trace: Trace | undefined,
  step: number,
  results: ReadonlyMap<string, Tensor>,
): Trace {
  const first = trace?.first ?? step;
  const columns = new Map(trace?.columns);
  for (const [name, tensor] of results) {
    if (tensor.shape.length > 0) continue;
    const parts = Array.from<number | bigint, number>(contiguous(tensor).data, Number);
    const column = columns.get(name) ?? parts.map(() => []);
    parts.forEach((part, i) => (column[i][step - first] = part));
    columns.set(name, column);
  }
  return { first, columns };
}
