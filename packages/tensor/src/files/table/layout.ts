// Which rows of a table are data, and which names its columns.
import { InputError, quoted } from "../../errors.ts";
import { looksNumeric } from "./numbers.ts";
import { COMMENT, DATE, type Row } from "./rows.ts";
import { isUnit, withoutUnit } from "./units.ts";

const isComment = ({ cells }: Row): boolean => COMMENT.test(cells[0]);
/** A drawn line, as under the header of a Markdown table. */
const isRule = ({ text }: Row): boolean =>
  /^[-=_+|:\s]*$/.test(text) && /-[-:]|:-|==|__/.test(text);
const isDash = (cell: string): boolean => /^[[(]?[-–—][\])]?$/.test(cell);

const MISTYPED =
  /^([<>≤≥~≈$€£(+\u2212\u2013-]*\.?\p{Nd}\S*|#?n\/?a|null|none|missing|[-–—?*]+|#.*[!?])$/iu;
/** Below a header, `about 1.5` is data too. */
const WORDY_NUMBER = /^\d+\s|\s\d+$|\d[.,]\d/;

function isMistyped(cell: string): boolean {
  const [value, unit] = cell.split(" ", 2);
  return MISTYPED.test(value) && (!unit || isUnit(unit));
}

/** Whether each column of numbers has a unit or none. `numeric` says which those are. */
function isUnits(cells: readonly string[], numeric: readonly boolean[]): boolean {
  const units = cells.filter((cell, column) => numeric[column] && cell !== "");
  // A label beside a dash is a row with a missing value.
  if (units.every(isDash)) return units.length > 1 && cells.every((cell) => !cell || isDash(cell));
  return units.every((cell) => isDash(cell) || isUnit(cell));
}

/**
 * The line where the numbers start, below any title and header. A row with a typo or a gap is still data,
 * so that it is reported and not skipped.
 */
function firstDataLine(rows: Iterable<Row>, numeric: readonly boolean[]): number {
  const width = numeric.length;
  const numbers = [...numeric.keys()].filter((column) => numeric[column]);
  const isLikeData = (cells: readonly string[]) =>
    numbers.every((column) => looksNumeric(cells[column] ?? ""));
  let [first, hasHeader] = [-1, false];
  const [top, second] = rows;
  for (const row of rows) {
    if (isComment(row) || isRule(row) || (hasHeader && isUnits(row.cells, numeric))) continue;
    const { line, cells } = row;
    const isTop = line === top.line;
    const filled = cells.filter((cell) => cell !== "");
    const count = filled.filter(looksNumeric).length;
    // A year or a date may be the title.
    const isTitle = isTop && cells.length === 1 && width > 1 && !second?.cells.some(looksNumeric);
    if (isTitle) continue;
    if (count === filled.length || (count > 0 && isLikeData(cells)))
      return first < 0 ? line : first;
    const mistyped = (cell: string) => isMistyped(cell) || (!isTop && WORDY_NUMBER.test(cell));
    if (cells.length < width) {
      // Titles are short too, but seldom start as numbers do.
      const [start] = filled;
      const isData = hasHeader
        ? count > 0 || isMistyped(start)
        : !DATE.test(start) && !/\p{L}{2}/u.test(row.text) && /\d/.test(row.text[0]);
      if (isData && first < 0) first = line;
    } else if (count === 0 && !filled.every(mistyped)) [first, hasHeader] = [-1, true];
    else if (first < 0) first = line;
  }
  return first;
}

/** A header that is typed by hand may be parted in another way than the numbers are. */
const NAME_BREAKS = [/\s*[,;]\s*/, /\s*\t\s*/, /\s{2,}/, /\s+(?![\s([])/];

/** The row as `width` names, if it can be read so. */
function namesIn(row: Row, width: number, delimiter: string): string[] | undefined {
  const isLoose = (isComment(row) || /\s/.test(delimiter)) && row.text.length <= 2 ** 12;
  const bare = (text: string) => text.trim().replace(COMMENT, "").trim();
  const { cells } = row;
  const own = bare(cells[0]) === "" && cells[0] ? cells.slice(1) : cells.with(0, bare(cells[0]));
  const line = bare(row.text).replace(/^(columns?|fields):\s*/i, "");
  const readings = [
    ...(delimiter === " " && /[,;]/.test(line) ? [line.split(NAME_BREAKS[0])] : []),
    own,
    // `#` may name the column of row numbers.
    ...(delimiter === " " ? [] : [cells]),
    ...(isLoose ? NAME_BREAKS.map((mark) => line.split(mark)) : []),
  ];
  const names = readings.find(({ length }) => length === width);
  // A comment with numbers in it is a row that was put aside.
  return isRule({ ...row, text: line }) || names?.some(looksNumeric) ? undefined : names;
}

/** R and pandas print no name above the rows' labels. The one quotes them, and the other aligns. */
function isAboveLabels(head: Row, [row]: readonly Row[]): boolean {
  if (head.cells.length !== row.cells.length - 1) return false;
  if (head.text[0] === '"') return /^"\d+"[^"]+$/.test(row.text);
  return head.text[0] === " " && head.text.length === row.text.length && row.text.startsWith("0 ");
}

function headerOf(
  above: readonly Row[],
  rows: readonly Row[],
  numeric: readonly boolean[],
  delimiter: string,
): string[] {
  const last = above.at(-1);
  if (last && isAboveLabels(last, rows)) return ["", ...last.cells];
  const width = rows[0].cells.length;
  const fitting = above.flatMap((row) => {
    const names = namesIn(row, width, delimiter);
    return names ? [{ names, row }] : [];
  });
  // Units stand right below the names. Below a title, a lone `m` or `T` is a name itself.
  const units = fitting.findLastIndex(({ names, row }, i) => {
    const over = fitting[i - 1]?.row;
    const isBelow = over?.line === row.line - 1 && isComment(over) === isComment(row);
    const isAlike = isBelow && (delimiter === " " || over.written === row.written);
    return isAlike && names.join().length > 1 && isUnits(names, numeric);
  });
  const named = units < 0 ? fitting : fitting.slice(0, units);
  const isBracketed = (names: string[]) => names.every((name) => /^([[(].*)?$/.test(name));
  return (named.findLast(({ names }) => !isBracketed(names)) ?? named.at(-1))?.names ?? [];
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

/** Between commas, `1,5` is two cells, and the header is then too short. */
function refuseSplitNumbers(names: readonly string[], rows: readonly Row[]): void {
  const [{ line, cells }] = rows;
  const isShort = names.length < cells.length && cells.length <= 2 * names.length;
  if (!isShort || names.some((name) => /\s|^\d/.test(withoutUnit(name)))) return;
  if (!rows.every((row) => row.cells.every((cell) => /^-?\d+$/.test(cell)))) return;
  throw new InputError(
    names.length === 1
      ? `line ${line} has two values under one name. If ${quoted(cells.join())} is one number, save it with a decimal point.`
      : `line ${line} has ${cells.length} values under ${names.length} names. If they have decimal commas, save them with decimal points.`,
  );
}

/** The most columns that a row may leave out. Any number would let a small file fill the memory. */
const NOTES = 8;

/** How many rows are searched for the header, and how many are held up against it. */
const SAMPLE = 1000;

/** Gives rows the empty cells that they wrote, and those of last columns that hold only notes. */
function* filledRows(rows: () => Iterable<Row>, named: number): Generator<Row> {
  const neededCells = (): number => {
    let [filled, numbers] = [0, named - NOTES];
    for (const { cells } of rows()) {
      filled = Math.max(filled, cells.length);
      numbers = Math.max(numbers, cells.findLastIndex(looksNumeric) + 1);
    }
    return filled === named ? numbers : named;
  };
  let needed: number | undefined;
  for (const row of rows()) {
    const { cells, written } = row;
    const isWhole = written >= named || cells.length >= (needed ??= neededCells());
    while (cells.length < (isWhole ? named : written)) cells.push("");
    yield row;
  }
}

export interface Layout {
  readonly header: readonly string[];
  /** The first rows of data. */
  readonly sample: readonly Row[];
  /** All of them. A pass throws at one that has not as many cells as the first. */
  readonly rows: Iterable<Row>;
}

export function layoutOf(all: Iterable<Row>, delimiter: string): Layout {
  let last: Row | undefined;
  for (const row of all) if (!isComment(row) && row.cells.some(looksNumeric)) last = row;
  const numeric = last?.cells.map(looksNumeric) ?? [];
  const first = last ? firstDataLine(all, numeric) : -1;
  if (first < 0) throw new InputError("it holds no numbers. Give a table with a row per line.");
  const above: Row[] = [];
  for (const row of all) {
    if (row.line >= first) break;
    if (!isRule(row) && above.push(row) > SAMPLE) above.shift();
  }
  const plain = above.filter((row) => !isComment(row));
  const names =
    (plain.findLast((row) => !isUnits(row.cells, numeric)) ?? plain.at(-1))?.cells ?? [];
  function* data(): Generator<Row> {
    for (const row of all) {
      // In the place of a row of data, dashes are missing values.
      const isDrawn = row.cells.length < numeric.length && isRule(row);
      if (row.line >= first && !isComment(row) && !isDrawn) yield row;
    }
  }
  const sample: Row[] = [];
  for (const row of filledRows(data, names.length)) if (sample.push(row) === SAMPLE) break;
  const width = sample[0].cells.length;
  let header = headerOf(above, sample, numeric, delimiter);
  const isUnnamed = header.length === 0;
  if (isUnnamed && (delimiter === "," || (delimiter === " " && names.length === 1)))
    refuseSplitNumbers(names, sample);
  // Between spaces, more words than numbers are a title.
  const expected = isUnnamed && delimiter !== " " ? Math.max(names.length, width) : width;
  const check = ({ line, cells }: Row): void => {
    if (cells.length === expected) return;
    throw new InputError(
      `line ${line} has ${cells.length} cells, where the lines above have ${expected}. Write nan for a missing value, and remove notes and totals.`,
    );
  };
  sample.forEach(check);
  if (isUnnamed && isNumberedHeader(sample)) header = sample.shift()!.cells;
  function* rows(): Generator<Row> {
    for (const row of filledRows(data, names.length)) {
      check(row);
      if (row.line >= sample[0].line) yield row;
    }
  }
  return { header, sample, rows: { [Symbol.iterator]: rows } };
}
