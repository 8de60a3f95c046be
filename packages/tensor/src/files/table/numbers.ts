// A table's numbers, in any country's style.
import { InputError, quoted } from "../../errors.ts";
import { parseScalar, type Scalar } from "../scalars.ts";

interface Row {
  readonly line: number;
  readonly cells: readonly string[];
}

/** Digits with decimal or thousands marks. */
const MARKED = /^[+\u2212\u2013-]?[\d.,][\d.,'’\u00a0\u202f ]*(e[+-]?\d+)?$/i;
const SPACERS = /(?<=\d)['’\u00a0\u202f ](?=\d{3}(?!\d))/g;
const WELL_MARKED = /^[+\u2212\u2013-]?\d+([.,'’\u00a0\u202f ]\d{3})*([.,]\d+)?(e[+-]?\d+)?$/i;

export function looksNumeric(cell: string): boolean {
  return (MARKED.test(cell) && /\d/.test(cell)) || parseScalar(cell) !== undefined;
}

/** Stricter than `looksNumeric`, which takes `1.5,2.5` for a number with a slip in it. */
export function isOneNumber(cell: string): boolean {
  return WELL_MARKED.test(cell) || parseScalar(cell) !== undefined;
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

/** A German spreadsheet writes counts as `987` and `1.234`, with semicolons between them. */
function groupedByPoints(rows: readonly Row[]): string | undefined {
  for (let column = 0; column < rows[0].cells.length; column++) {
    const pointed = rows.find(({ cells }) => /^-?\d+\.\d{3}$/.test(cells[column]));
    if (pointed && rows.some(({ cells }) => /^-?[1-9]\d{1,2}$/.test(cells[column])))
      return `line ${pointed.line}: ${quoted(pointed.cells[column])}`;
  }
  return undefined;
}

export function decimalMark(rows: readonly Row[], delimiter: string): string {
  let doubtful: string | undefined;
  for (const { line, cells } of rows) {
    for (const cell of cells) {
      const mark = decimalMarkIn(cell);
      if (mark) return mark;
      if (cell.includes(",") && MARKED.test(cell)) doubtful ??= `line ${line}: ${quoted(cell)}`;
    }
  }
  const grouped = !doubtful && delimiter === ";" && groupedByPoints(rows);
  if (grouped) {
    throw new InputError(
      `${grouped} may have a decimal point or a thousands separator. Remove the separators, or write it with one more 0 if it is a fraction.`,
    );
  }
  if (!doubtful) return ".";
  throw new InputError(
    `${doubtful} may have a decimal comma or a thousands separator. Save the numbers with a decimal point and no separator.`,
  );
}

export function readCell(cell: string, decimal: string): Scalar {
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
