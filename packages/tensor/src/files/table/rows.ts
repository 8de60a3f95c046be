// From a table's text to its cells.
import Papa from "papaparse";
import { InputError } from "../../errors.ts";
import { parseScalar } from "../scalars.ts";
import { isOneNumber } from "./numbers.ts";

export interface Row {
  readonly line: number;
  readonly text: string;
  /** Without the empty ones at its end, which `written` counts too. */
  readonly cells: string[];
  readonly written: number;
}

/** `#N/A` and `#DIV/0!` are a spreadsheet's cells. */
export const COMMENT = /^(#(?![A-Z/0]+[!?]$|N\/A$)#*|%+|\/\/)/;

/** Papa's own guess prefers the comma, which cuts `1,5;2,5` in the wrong places. */
function delimiterOf(lines: readonly string[]): string {
  const data = lines.filter((line) =>
    /^[\s",;|(]*[+\u2212\u2013-]?([\d.]|nan|inf|true|false)/i.test(line),
  );
  const sample = (data.length > 0 ? data : lines.filter((line) => line && !COMMENT.test(line)))
    .slice(-50)
    .map((line) => line.replace(/"[^"]*"/g, "0"));
  const most = (test: (line: string) => boolean) => 2 * sample.filter(test).length > sample.length;
  const hasNumber = (mark: string | RegExp) =>
    sample.some((line) => line.split(mark).some((cell) => isOneNumber(cell.trim())));
  const isSpaced = most((line) => /\S\s+\S/.test(line) && parseScalar(line) === undefined);
  const marks = [";", "|", "\t", ","].filter((mark) =>
    most((line) => (mark === "\t" ? /[^,\t]\t/.test(line) : line.includes(mark))),
  );
  // A mark that cuts out no number is part of a note.
  const found = marks.find(hasNumber) ?? (isSpaced && hasNumber(/\s/) ? " " : marks[0]);
  if (found && found !== ",") return found;
  // The commas of `1,5 2,5` are decimal ones.
  const areNumbers = (line: string) => line.trim().split(/\s+/).every(isOneNumber);
  return isSpaced && (!found || most(areNumbers)) ? " " : ",";
}

/** Of `1.5 2 # first`. */
function withoutRemark(line: string): string {
  const at = line.search(/\s#\s/);
  return at > 0 && /^[\d\s.,;e+-]*\d\s*$/i.test(line.slice(0, at)) ? line.slice(0, at) : line;
}

/** Papa keeps the quotation marks of a cell that starts with a space. */
function trimmed(cell: string): string {
  const text = cell.trim();
  return text !== cell && /^"[^"]*"$/.test(text) ? text.slice(1, -1) : text;
}

/** The rows that are not empty. */
export function rowsOf(text: string): { rows: Row[]; delimiter: string } {
  // Web pages and PDF files leave invisible characters in what is copied from them.
  const lines = text
    .replace(/[\u200b\u200e\u200f\u2060]/g, "")
    .split(/\r\n?|\n/)
    .map(withoutRemark);
  const stated = /^"?sep=(.)"?$/i.exec(lines[0])?.[1];
  if (stated) lines[0] = "";
  const delimiter = stated ?? delimiterOf(lines);
  const body = delimiter === " " ? lines.map((line) => line.trim().replace(/\s+/g, " ")) : lines;
  const { data, errors } = Papa.parse<string[]>(body.join("\n"), { delimiter, newline: "\n" });
  let next = 1;
  const rows = data.map((cells) => {
    const line = next++;
    for (const cell of cells) if (cell.includes("\n")) next += cell.split("\n").length - 1;
    return { line, text: lines[line - 1], cells: cells.map(trimmed), written: cells.length };
  });
  if (errors.length > 0) {
    const line = rows[errors[0].row ?? 0]?.line ?? 1;
    throw new InputError(`line ${line} has a stray or unclosed quotation mark. Remove it.`);
  }
  for (const row of rows) {
    // pandas writes a missing value as "" when it would otherwise leave a blank line.
    if (row.text !== '""') while (row.cells.at(-1) === "") row.cells.pop();
  }
  return { rows: rows.filter(({ cells }) => cells.length > 0), delimiter };
}
