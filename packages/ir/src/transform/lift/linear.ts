/** The `x` with `columns · x = values` on as many rows as there are columns, if there is just one. */
export function solveLinear(
  columns: readonly (readonly number[])[],
  values: readonly number[],
): number[] | undefined {
  const rows = values.map((value, k) => [...columns.map((column) => column[k]), value]);
  for (let i = 0; i < columns.length; i++) {
    const [pivot] = rows.slice(i).sort((a, b) => Math.abs(b[i]) - Math.abs(a[i]));
    if (!pivot || !(Math.abs(pivot[i]) > 1e-9)) return undefined;
    rows.splice(i, 0, ...rows.splice(rows.indexOf(pivot), 1));
    for (const row of rows) {
      const ratio = row[i] / pivot[i];
      if (row !== pivot) pivot.forEach((entry, j) => (row[j] -= ratio * entry));
    }
  }
  return columns.map((_, i) => rows[i][columns.length] / rows[i][i]);
}
