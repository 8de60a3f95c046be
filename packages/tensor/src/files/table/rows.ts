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

export const DATE = /^\d+([-/.])\d+\1\d+/;

/** Papa's own guess prefers the comma, which cuts `1,5;2,5` in the wrong places. */
function delimiterOf(lines: readonly string[]): string {
  const data = lines.filter(
    (line) =>
      /^[\s",;|(]*[+\u2212\u2013-]?([\d.]|nan|inf|true|false)/i.test(line) &&
      line.replace(DATE, "") !== "",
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

/** Characters parsed at a time. As strings in lists, a table takes many times its text. */
const BLOCK = 2 ** 18;

function* parsed(text: string, delimiter: string): Generator<Row> {
  for (let start = 0, line = 1; start < text.length;) {
    const end = text.indexOf("\n", start + BLOCK) + 1 || text.length;
    const whole = text.slice(start, end).split("\n");
    const lines = whole.map(withoutRemark);
    const body = delimiter === " " ? lines.map((each) => each.trim().replace(/\s+/g, " ")) : lines;
    const { data, errors } = Papa.parse<string[]>(body.join("\n"), { delimiter, newline: "\n" });
    const stop = errors.length > 0 ? (errors[0].row ?? 0) : Infinity;
    let at = 0;
    for (const written of data.slice(0, stop)) {
      const cells = written.map(trimmed);
      // pandas writes a missing value as "" when it would otherwise leave a blank line.
      if (lines[at] !== '""') while (cells.at(-1) === "") cells.pop();
      if (cells.length > 0)
        yield { line: line + at, text: lines[at], cells, written: written.length };
      at++;
      for (const cell of written) if (cell.includes("\n")) at += cell.split("\n").length - 1;
    }
    if (stop === 0)
      throw new InputError(`line ${line} has a stray or unclosed quotation mark. Remove it.`);
    // A quoted cell may run on into the next block, which then starts with its row.
    const done = whole.slice(0, errors.length > 0 ? at : -1);
    start = errors.length > 0 ? start + done.join("\n").length + 1 : end;
    line += done.length;
  }
}

/** The rows that are not empty. They are parsed anew at each pass. */
export function rowsOf(given: string): { rows: Iterable<Row>; delimiter: string } {
  // Web pages and PDF files leave invisible characters in what is copied from them.
  let text = given.replace(/[\u200b\u200e\u200f\u2060]/g, "").replace(/\r\n?/g, "\n");
  const [first, stated] = /^"?sep=(.)"?(?=\n|$)/i.exec(text) ?? [""];
  text = text.slice(first.length);
  const tail = text.trimEnd();
  const from = tail.length > BLOCK ? tail.lastIndexOf("\n", tail.length - BLOCK) + 1 : 0;
  const delimiter =
    stated ??
    delimiterOf(
      text
        .slice(from, tail.length + BLOCK)
        .split("\n")
        .map(withoutRemark),
    );
  return { rows: { [Symbol.iterator]: () => parsed(text, delimiter) }, delimiter };
}
