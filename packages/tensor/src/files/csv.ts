import Papa from "papaparse";
import { InputError, quoted, within } from "../errors.ts";
import { formatElement } from "../format.ts";
import { contiguous, elementCount, type Tensor } from "../tensor.ts";
import { fromScalars, parseScalar, type Scalar } from "./scalars.ts";

/** What a CSV file holds: `[rows, columns]`, or `[rows]` when it has one column. */
export interface Table extends Tensor {
  /** The header's names; empty without a header. */
  readonly columns: readonly string[];
}

export function isTable(tensor: Tensor): tensor is Table {
  return "columns" in tensor;
}

interface Row {
  readonly line: number;
  readonly cells: string[];
}

/** Digits with decimal or thousands marks, in any country's style. */
const MARKED = /^[+\u2212-]?[\d.,][\d.,'’\u00a0\u202f ]*(e[+-]?\d+)?$/i;
const SPACERS = /(?<=\d)['’\u00a0\u202f ](?=\d{3}(?!\d))/g;

function looksNumeric(cell: string): boolean {
  return (MARKED.test(cell) && /\d/.test(cell)) || parseScalar(cell) !== undefined;
}

/** Papa's own guess prefers the comma, which cuts `1,5;2,5` in the wrong places. */
function delimiterOf(lines: readonly string[]): string {
  const data = lines.filter((line) =>
    /^[\s",;|(]*[+\u2212-]?([\d.]|nan|inf|true|false)/i.test(line),
  );
  const sample = (data.length > 0 ? data : lines).slice(-50).map((l) => l.replace(/"[^"]*"/g, "0"));
  const most = (test: (line: string) => boolean) => 2 * sample.filter(test).length > sample.length;
  const found = [";", "|", "\t", ","].find((mark) =>
    most((line) => (mark === "\t" ? /[^,\t]\t/.test(line) : line.includes(mark))),
  );
  const spaced = (line: string) => /\S\s+\S/.test(line) && parseScalar(line) === undefined;
  return found ?? (most(spaced) ? " " : ",");
}

function rowsOf(text: string): Row[] {
  const lines = text.split(/\r\n?|\n/);
  const stated = /^"?sep=(.)"?$/i.exec(lines[0])?.[1];
  if (stated) lines[0] = "";
  const delimiter = stated ?? delimiterOf(lines);
  const body = delimiter === " " ? lines.map((line) => line.trim().replace(/\s+/g, " ")) : lines;
  const { data, errors } = Papa.parse<string[]>(body.join("\n"), { delimiter, newline: "\n" });
  let next = 1;
  const rows = data.map((cells) => {
    const line = next++;
    for (const cell of cells) if (cell.includes("\n")) next += cell.split("\n").length - 1;
    return { line, cells: cells.map((cell) => cell.trim()) };
  });
  if (errors.length > 0) {
    const line = rows[errors[0].row ?? 0]?.line ?? 1;
    throw new InputError(`line ${line} has a stray or unclosed quotation mark. Remove it.`);
  }
  for (const { line, cells } of rows) {
    // pandas writes a missing value as "" when it would otherwise leave a blank line.
    if (lines[line - 1] !== '""') while (cells.at(-1) === "") cells.pop();
  }
  return rows.filter(({ cells }) => cells.length > 0);
}

/** The mark that a cell shows to be the decimal one. `1,234` and `1.234` show nothing. */
function decimalMarkIn(cell: string): string | undefined {
  if (!MARKED.test(cell)) return undefined;
  const marks = cell.match(/[.,]/g) ?? [];
  if (marks.length === 0 || /^\D?[1-9]\d{0,2}[.,]\d{3}$/.test(cell)) return undefined;
  if (marks.length === 1 || marks[0] !== marks.at(-1)) return marks.at(-1);
  return marks[0] === "." ? "," : ".";
}

function decimalMark(rows: readonly Row[]): string {
  let doubtful: string | undefined;
  for (const { line, cells } of rows) {
    for (const cell of cells) {
      const mark = decimalMarkIn(cell);
      if (mark) return mark;
      if (cell.includes(",") && MARKED.test(cell)) doubtful ??= `line ${line}: ${quoted(cell)}`;
    }
  }
  if (!doubtful) return ".";
  throw new InputError(
    `${doubtful} may have a decimal comma or a thousands separator. Save the numbers with a decimal point and no separator.`,
  );
}

function readCell(cell: string, decimal: string): Scalar {
  if (cell === "") throw new InputError("the cell is empty. Write nan for a missing value.");
  let text = cell;
  if (MARKED.test(cell)) {
    const group = decimal === "." ? "," : ".";
    text = text.replace(SPACERS, "");
    const grouped = /^\D?[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d*)?$/.exec(text);
    if (grouped?.[1] === group) text = text.replaceAll(group, "");
    if (text.includes(group)) {
      throw new InputError(
        `${quoted(cell)} does not use "${decimal}" for decimals, as the numbers before it do. Use one mark throughout.`,
      );
    }
    text = text.replace(",", ".");
  }
  const value = parseScalar(text);
  if (value !== undefined) return value;
  throw new InputError(
    `${quoted(cell)} is not a number. Remove labels and units, and write nan for a missing value.`,
  );
}

function isComment({ cells }: Row): boolean {
  return /^#(?![A-Z/0]+[!?]$|N\/A$)/.test(cells[0]);
}

const MISTYPED = /^([+-]?\.?\p{Nd}\S*|#?n\/?a|null|none|-+|#.*[!?])$/iu;
/** Below a header, `about 1.5` and `3 kg` are data too. */
const WORDY_NUMBER = /^\d+\s|\s\d+$|\d[.,]\d/;

/**
 * Where the numbers start, below any title and header. A row with a typo or a gap is still data,
 * so that it is reported and not skipped.
 */
function firstDataRow(rows: readonly Row[]): number {
  const width = rows.findLast(({ cells }) => cells.some(looksNumeric))?.cells.length ?? 0;
  let first = -1;
  for (const [i, row] of rows.entries()) {
    if (isComment(row)) continue;
    const filled = row.cells.filter((cell) => cell !== "");
    const numeric = filled.filter(looksNumeric).length;
    const mistyped = (cell: string) => MISTYPED.test(cell) || (i > 0 && WORDY_NUMBER.test(cell));
    if (numeric === filled.length) return first < 0 ? i : first;
    if (row.cells.length < width) continue;
    if (numeric === 0 && !filled.every(mistyped)) first = -1;
    else if (first < 0) first = i;
  }
  return first;
}

function headerNames({ cells }: Row): string[] {
  if (cells[0] === "#") return cells.slice(1);
  return cells.with(0, cells[0].replace(/^#\s*/, ""));
}

export function readCsv(text: string): Table {
  const all = rowsOf(text);
  const first = firstDataRow(all);
  if (first < 0) throw new InputError("it holds no numbers. Give a table with a row per line.");
  const rows = all.slice(first).filter((row) => !isComment(row));
  const width = rows[0].cells.length;
  const above = all.slice(0, first).map(headerNames);
  // Of a row of names and a row of units below it, the names.
  const fitting = above.filter((names) => names.length === width);
  const isUnits = (names: string[]) => names.every((name) => /^([[(].*)?$/.test(name));
  const header = fitting.findLast((names) => !isUnits(names)) ?? [];
  const named = first > 0 && !isComment(all[first - 1]) ? above[first - 1].length : 0;
  if (header.length === 0 && named === 1 && width === 2 && !/\s/.test(above[first - 1][0])) {
    if (rows.every(({ cells }) => /^-?\d+(,\d+)?$/.test(cells.join()))) {
      throw new InputError(
        `line ${rows[0].line} has two values under one name. If ${quoted(rows[0].cells.join())} is one number, save it with a decimal point.`,
      );
    }
  }
  const expected = header.length === 0 && named > width ? named : width;
  const odd = rows.find(({ cells }) => cells.length !== expected);
  if (odd) {
    throw new InputError(
      `line ${odd.line} has ${odd.cells.length} cells, where the lines above have ${expected}. Write nan for a missing value, and remove notes and totals.`,
    );
  }
  let margin = 0;
  while (rows.every(({ cells }) => cells[margin] === "")) margin++;
  // pandas and R number the rows in a first column that has no name.
  const origin = Number(rows[0].cells[0]);
  const numbered = (origin === 0 || origin === 1) && margin === 0 && header[0] === "";
  if (numbered && rows.every(({ cells }, i) => cells[0] === String(origin + i))) margin = 1;

  const decimal = decimalMark(rows);
  const values: Scalar[] = [];
  for (const { line, cells } of rows) {
    for (let column = margin; column < width; column++) {
      const place = `line ${line}, column ${column + 1}`;
      values.push(within(place, () => readCell(cells[column], decimal)));
    }
  }
  const shape = width - margin === 1 ? [rows.length] : [rows.length, width - margin];
  return { ...fromScalars(shape, values), columns: header.slice(margin) };
}

/** A line per row, with every digit. The last axis runs along a line; a vector is a column. */
export function writeCsv(tensor: Tensor, columns?: readonly string[]): string {
  const plain = contiguous(tensor);
  const width = plain.shape.length < 2 ? 1 : plain.shape[plain.shape.length - 1];
  // Names come from strangers' modules, and a spreadsheet would run one that starts with "=".
  const lines = columns ? [Papa.unparse([[...columns]], { escapeFormulae: true })] : [];
  for (let start = 0; start < elementCount(plain.shape); start += width) {
    lines.push(Array.from({ length: width }, (_, i) => formatElement(plain, start + i)).join(","));
  }
  return lines.map((line) => `${line}\n`).join("");
}
