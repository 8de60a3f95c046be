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

export function decimalMark(rows: Iterable<Row>, delimiter: string): string {
  let doubtful: string | undefined;
  // A German spreadsheet writes counts as `987` and `1.234`, with semicolons between them.
  const [pointed, whole] = [new Map<number, string>(), new Set<number>()];
  for (const { line, cells } of rows) {
    for (const [column, cell] of cells.entries()) {
      const mark = decimalMarkIn(cell);
      if (mark) return mark;
      const place = () => `line ${line}: ${quoted(cell)}`;
      if (cell.includes(",") && MARKED.test(cell)) doubtful ??= place();
      if (delimiter !== ";") continue;
      if (/^-?[1-9]\d{1,2}$/.test(cell)) whole.add(column);
      else if (!pointed.has(column) && /^-?\d+\.\d{3}$/.test(cell)) pointed.set(column, place());
    }
  }
  if (doubtful) {
    throw new InputError(
      `${doubtful} may have a decimal comma or a thousands separator. Save the numbers with a decimal point and no separator.`,
    );
  }
  const [, grouped] = [...pointed].find(([column]) => whole.has(column)) ?? [];
  if (!grouped) return ".";
  throw new InputError(
    `${grouped} may have a decimal point or a thousands separator. Remove the separators, or write it with one more 0 if it is a fraction.`,
  );
}

export function readCell(cell: string, decimal: string): Scalar {
  if (cell === "") throw new InputError("the cell is empty. Write nan for a missing value.");
  // Most cells are plain, and this spares them five more patterns.
  if (decimal === "." && /^-?\d{1,15}(\.\d{1,40})?$/.test(cell)) return Number(cell);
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
