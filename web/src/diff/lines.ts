import type { DiffRow } from "@refinery/ir";
import type { TextRange } from "../store/problem.ts";

export interface DiffLine {
  readonly kind: "same" | "removed" | "added" | "gap";
  readonly text: string;
  readonly depth: number;
  /** In the open module's text. */
  readonly range?: TextRange | undefined;
  /** What differs in a changed op. */
  readonly note?: string | undefined;
}

const CONTEXT = 2;
/** A changed op needs room for the part that changed. */
const MAX_CHARACTERS = { changed: 1000, other: 160 };

/** The positions of the rows that differ, and of their neighbours. */
export function rowsToShow(rows: readonly DiffRow[]): number[] {
  const near = (i: number) =>
    rows.slice(Math.max(i - CONTEXT, 0), i + CONTEXT + 1).some(({ kind }) => kind !== "same");
  return [...rows.keys()].filter(near);
}

/** `skipped` rows before this one are left out. */
export function linesOf(
  { kind, before, after }: DiffRow,
  skipped: number,
  range: TextRange | undefined,
  note: string | undefined,
): DiffLine[] {
  const room = MAX_CHARACTERS[kind === "changed" ? kind : "other"];
  const line = (as: DiffLine["kind"], side: DiffRow["before"], remark?: string): DiffLine[] => {
    if (!side) return [];
    const text = side.text.length > room ? `${side.text.slice(0, room)}…` : side.text;
    return [{ kind: as, text, depth: side.depth, range, note: remark }];
  };
  const gap: DiffLine[] =
    skipped > 0 ? [{ kind: "gap", text: `${skipped} unchanged`, depth: 0 }] : [];
  if (kind === "same") return [...gap, ...line("same", after)];
  return [...gap, ...line("removed", before), ...line("added", after, note)];
}
