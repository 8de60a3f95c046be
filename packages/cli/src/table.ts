import { print } from "./report.ts";

/** Prints a heading and its rows, with the columns aligned. */
export function printTable(heading: string, rows: readonly (readonly string[])[]): void {
  if (rows.length === 0) return;
  const widths = rows[0].map((_, i) =>
    rows.reduce((most, row) => Math.max(most, row[i].length), 0),
  );
  print(heading);
  for (const row of rows) {
    const cells = row.flatMap((cell, i) => (widths[i] > 0 ? [cell.padEnd(widths[i])] : []));
    print(`  ${cells.join("  ")}`.trimEnd());
  }
}
