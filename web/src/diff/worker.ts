import { diffModules, type DiffRow, type Module, readText, throwOnErrors } from "@refinery/ir";
import { Cache } from "@refinery/runner";
import { within } from "@refinery/tensor";
import type { Source } from "../store/document.ts";
import { platformOf } from "../store/engines.ts";
import type { Session } from "../worker/session.ts";
import { type DiffLine, linesOf, rowsToShow } from "./lines.ts";

export interface DiffPage {
  readonly lines: readonly DiffLine[];
  readonly page: number;
  readonly pages: number;
  readonly counts: Readonly<Record<DiffRow["kind"], number>>;
}

const PAGE_ROWS = 300;

let other: Module | undefined;
const diffs = new Cache<{ rows: DiffRow[]; shown: number[] }>();

/** Sets the module that `page` compares with, which is too large to send each time. */
export function compareWith(_: Session, source: Source | undefined): void {
  other = undefined;
  if (!source) return;
  const { module, diagnostics } = readText(source.text, source);
  within(source.name, () => throwOnErrors(diagnostics));
  other = module;
}

/** From the other module to the open one; with no other, from the open one to its refinement. */
export function page(session: Session, wanted: number): DiffPage {
  const { module, diagnostics } = session.model;
  throwOnErrors(diagnostics);
  const [a, b] = other
    ? [other, module]
    : [module, session.refined(platformOf(session.job.engine)).module];
  const { rows, shown } = diffs.get([a, b], () => {
    const all = diffModules(a, b);
    return { rows: all, shown: rowsToShow(all) };
  });
  const counts = { same: 0, changed: 0, removed: 0, added: 0 };
  for (const { kind } of rows) counts[kind]++;
  const pages = Math.max(Math.ceil(shown.length / PAGE_ROWS), 1);
  const index = Math.min(wanted, pages - 1);

  const lines = shown.slice(index * PAGE_ROWS, (index + 1) * PAGE_ROWS).flatMap((at, i) => {
    const { before, after, differences } = rows[at];
    const skipped = at - (shown[index * PAGE_ROWS + i - 1] ?? -1) - 1;
    const span = (other ? after : (before ?? after))?.span;
    return linesOf(rows[at], skipped, span && session.range(span), differences?.join(", "));
  });
  return { lines, page: index, pages, counts };
}
