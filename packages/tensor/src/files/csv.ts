import Papa from "papaparse";
import { InputError, quoted } from "../errors.ts";
import { formatElement } from "../format.ts";
import { contiguous, elementCount, type Tensor } from "../tensor.ts";
import { reshape, slice } from "../views.ts";
import { fromScalars, parseScalar, type Scalar } from "./scalars.ts";

/** What a CSV file holds: `[rows, columns]`, or `[rows]` when it has one column. */
export interface Table extends Tensor {
  /** The header's names; empty without a header. */
  readonly columns: readonly string[];
  /** For each column, its first cell that is not a number. Such a column holds zeros. */
  readonly faults: readonly (string | undefined)[];
}

export function isTable(tensor: Tensor): tensor is Table {
  return "columns" in tensor;
}

/** The table, if every column of it is numbers. */
export function wholeTable(table: Table): Table {
  const fault = table.faults.find(Boolean);
  if (fault) throw new InputError(fault);
  return table;
}

export function columnOf(table: Table, index: number): Table {
  const [rows] = table.shape;
  const matrix = reshape(table, [rows, table.faults.length]);
  const values = contiguous(slice(matrix, [0, index], [rows, index + 1]));
  const [columns, faults] = [table.columns.slice(index, index + 1), [table.faults[index]]];
  return wholeTable({ ...reshape(values, [rows]), columns, faults });
}

/** A header often gives the unit: `sigma (GeV)`, `flux[Jy]`, `t / s`. `x[0]` has none. */
export function withoutUnit(name: string): string {
  return name.replace(/(?<=\S)\s*(?:[([{](?![\d'"]+[\])]|['"])|\s\/\s|,\s).*$/s, "");
}

interface Row {
  readonly line: number;
  /** Without the empty ones at its end, which `written` counts too. */
  readonly cells: string[];
  readonly written: number;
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
    return { line, cells: cells.map((cell) => cell.trim()), written: cells.length };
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
  if (marks.length === 1) return marks[0];
  // A date such as 01.02.2024 is no number.
  if (!/^\D?\d{1,3}([.,]\d{3})+([.,]\d*)?$/.test(cell)) return undefined;
  if (marks[0] !== marks.at(-1)) return marks.at(-1);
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
  const last = rows.findLast(({ cells }) => cells.some(looksNumeric))?.cells ?? [];
  const isLikeLast = ({ cells }: Row) =>
    last.every((cell, column) => !looksNumeric(cell) || looksNumeric(cells[column] ?? ""));
  let first = -1;
  for (const [i, row] of rows.entries()) {
    if (isComment(row)) continue;
    const filled = row.cells.filter((cell) => cell !== "");
    const numeric = filled.filter(looksNumeric).length;
    const mistyped = (cell: string) => MISTYPED.test(cell) || (i > 0 && WORDY_NUMBER.test(cell));
    if (numeric === filled.length || (numeric > 0 && isLikeLast(row))) return first < 0 ? i : first;
    if (row.cells.length < last.length) continue;
    if (numeric === 0 && !filled.every(mistyped)) first = -1;
    else if (first < 0) first = i;
  }
  return first;
}

function headerNames({ cells }: Row): string[] {
  if (cells[0] === "#") return cells.slice(1);
  return cells.with(0, cells[0].replace(/^#\s*/, ""));
}

/**
 * Whether the first row is the `0,1,2` that pandas writes for columns with no names. It writes a
 * float as `3.0`, so the way the numbers below are written often tells.
 */
function isNumberedHeader([{ line, cells }, ...below]: readonly Row[]): boolean {
  const names = cells[0] === "" ? cells.slice(1) : cells;
  if (below.length === 0 || names.some((name, i) => name !== String(i))) return false;
  const has = (pattern: RegExp, column: number) =>
    below.some((row) => pattern.test(row.cells[column] ?? ""));
  if (cells[0] === "") return has(/./, 0);
  if (cells.some((_, i) => has(/^-?\d+$/, i) && has(/^-?\d+[.,]\d+$/, i))) return false;
  if (cells.every((_, i) => has(/^-?\d+[.,]0$/, i))) return true;
  throw new InputError(
    `line ${line} may be data, or the column numbers that pandas writes as a header. If it is data, write its first cell as 0.0. If not, remove it, or save with header=False.`,
  );
}

/** The rows of data, each with as many cells as the first, and the names above them. */
function layoutOf(all: readonly Row[]): { header: readonly string[]; rows: readonly Row[] } {
  const first = firstDataRow(all);
  if (first < 0) throw new InputError("it holds no numbers. Give a table with a row per line.");
  const above = all.slice(0, first).map(headerNames);
  const named = first > 0 && !isComment(all[first - 1]) ? above[first - 1].length : 0;
  const rows = all.slice(first).filter((row) => !isComment(row));
  for (const { cells, written } of rows)
    while (cells.length < Math.min(named, written)) cells.push("");
  const width = rows[0].cells.length;
  // Of a row of names and a row of units below it, the names.
  const fitting = above.filter((names) => names.length === width);
  const isUnits = (names: string[]) => names.every((name) => /^([[(].*)?$/.test(name));
  const header = fitting.findLast((names) => !isUnits(names)) ?? [];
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
  if (header.length > 0 || !isNumberedHeader(rows)) return { header, rows };
  return { header: rows[0].cells, rows: rows.slice(1) };
}

export function readCsv(text: string): Table {
  const { header, rows } = layoutOf(rowsOf(text));
  const width = rows[0].cells.length;
  let margin = 0;
  while (!header[margin] && rows.every(({ cells }) => cells[margin] === "")) margin++;
  // pandas and R label the rows in a first column that has no name.
  const origin = Number(rows[0].cells[0]);
  const counts = rows.every(({ cells }, i) => cells[0] === String(origin + i)) && origin <= 1;
  if (margin === 0 && header[0] === "" && (counts || header[1] === "0")) margin = 1;

  const decimal = decimalMark(rows);
  const values: Scalar[] = [];
  const faults = Array.from({ length: width - margin }, (): string | undefined => undefined);
  for (const { line, cells } of rows) {
    for (let column = margin; column < width; column++) {
      try {
        values.push(faults[column - margin] ? 0 : readCell(cells[column], decimal));
      } catch (fault) {
        if (!(fault instanceof InputError)) throw fault;
        faults[column - margin] = `line ${line}, column ${column + 1}: ${fault.message}`;
        values.push(0);
      }
    }
  }
  const shape = width - margin === 1 ? [rows.length] : [rows.length, width - margin];
  const table = { ...fromScalars(shape, values), columns: header.slice(margin), faults };
  return header.length > 0 ? table : wholeTable(table);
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
  // A first line of 0,1,2 could be taken for a header.
  if (lines[0]?.split(",").every((cell, i) => cell === String(i)))
    lines[0] = `0.0${lines[0].slice(1)}`;
  return lines.map((line) => `${line}\n`).join("");
}
