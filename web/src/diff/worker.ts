import { diffModules, type DiffRow, type Module, readText, throwOnErrors } from "@refinery/ir";
import { within } from "@refinery/tensor";
import type { Source } from "../store/document.ts";
import type { TextRange } from "../store/problem.ts";
import { Cache } from "../worker/cache.ts";
import { platformOf } from "../worker/engines.ts";
import type { Session } from "../worker/session.ts";

export interface DiffLine {
  readonly kind: "same" | "removed" | "added" | "gap";
  readonly text: string;
  readonly depth: number;
  /** In the open module's text. */
  readonly range?: TextRange | undefined;
  /** What differs in a changed op. */
  readonly note?: string | undefined;
}

export interface DiffPage {
  readonly lines: readonly DiffLine[];
  readonly page: number;
  readonly pages: number;
  readonly counts: Readonly<Record<DiffRow["kind"], number>>;
}

const CONTEXT = 2;
const PAGE_ROWS = 300;
/** A changed op needs room for the part that changed. */
const MAX_CHARACTERS = { changed: 1000, other: 160 };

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
    const near = (i: number) =>
      all.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).some(({ kind }) => kind !== "same");
    return { rows: all, shown: [...all.keys()].filter(near) };
  });
  const counts = { same: 0, changed: 0, removed: 0, added: 0 };
  for (const { kind } of rows) counts[kind]++;
  const pages = Math.max(Math.ceil(shown.length / PAGE_ROWS), 1);
  const index = Math.min(wanted, pages - 1);

  const lines = shown.slice(index * PAGE_ROWS, (index + 1) * PAGE_ROWS).flatMap((at, i) => {
    const { kind, before, after, differences } = rows[at];
    const skipped = at - (shown[index * PAGE_ROWS + i - 1] ?? -1) - 1;
    const room = MAX_CHARACTERS[kind === "changed" ? kind : "other"];
    const span = (other ? after : (before ?? after))?.span;
    const line = (as: DiffLine["kind"], side: DiffRow["before"], note?: string): DiffLine[] => {
      if (!side) return [];
      const text = side.text.length > room ? `${side.text.slice(0, room)}…` : side.text;
      return [{ kind: as, text, depth: side.depth, range: span && session.range(span), note }];
    };
    const gap: DiffLine[] =
      skipped > 0 ? [{ kind: "gap", text: `${skipped} unchanged`, depth: 0 }] : [];
    if (kind === "same") return [...gap, ...line("same", after)];
    return [...gap, ...line("removed", before), ...line("added", after, differences?.join(", "))];
  });
  return { lines, page: index, pages, counts };
}
