import { diffModules, type DiffRow } from "@refinery/ir";
import { openModel } from "../open.ts";
import { placeOf, print, Reported } from "../report.ts";

const CONTEXT = 2;

/** Exits with 1 when the modules differ, as diff does. */
export async function diff(first: string, second: string): Promise<void> {
  const [a, b] = [await openModel(first, {}), await openModel(second, {})];
  const rows = diffModules(a.module, b.module);
  const differs = (row: DiffRow): boolean => row.kind !== "same";
  const show = (mark: string, line: DiffRow["before"]): void =>
    line && print(`${mark} ${"  ".repeat(line.depth)}${line.text}`);
  let last = -Infinity;
  rows.forEach((row, i) => {
    if (!rows.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).some(differs)) return;
    if (i > last + 1) print(`@@ ${placeOf(a, row.before?.span)} ${placeOf(b, row.after?.span)}`);
    last = i;
    show(differs(row) ? "-" : " ", row.before);
    if (differs(row)) show("+", row.after);
  });
  const counts = ["changed", "removed", "added"].map(
    (kind) => `${rows.filter((row) => row.kind === kind).length} ${kind}`,
  );
  print(rows.some(differs) ? counts.join(", ") : "The modules have the same structure.");
  if (rows.some(differs)) throw new Reported();
}
