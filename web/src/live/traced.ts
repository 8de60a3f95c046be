import { partLabel, unitOf, withUnit } from "../plots/labels.ts";
import type { Table } from "../plots/table-of.ts";
import type { Trace } from "../run/trace.ts";
import { type Document, labelOf } from "../store/document.ts";

/** The steps, and then the named scalars. A complex one takes two columns. */
export function traceTable(
  trace: Trace,
  labels: Document["labels"],
  names: readonly string[],
): Table {
  const columns = names.flatMap((name) =>
    (trace.columns.get(name) ?? []).map((values, i, { length }) => {
      const part = length > 1 ? (["real", "imaginary"] as const)[i] : undefined;
      // A copy, since the trace grows in place.
      return [
        withUnit(partLabel(labelOf(name), part), unitOf(labels, name)),
        values.slice(),
      ] as const;
    }),
  );
  return [
    ["step", Float64Array.from(columns[0]?.[1] ?? [], (_, i) => trace.first + i)],
    ...columns,
  ];
}
