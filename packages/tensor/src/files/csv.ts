import Papa from "papaparse";
import { InputError } from "../errors.ts";
import { formatElement } from "../format.ts";
import { contiguous, elementCount, type Tensor } from "../tensor.ts";
import { reshape, slice } from "../views.ts";
import { fromScalars, type Scalar } from "./scalars.ts";
import { layoutOf } from "./table/layout.ts";
import { decimalMark, readCell } from "./table/numbers.ts";
import { rowsOf } from "./table/rows.ts";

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

export function readCsv(text: string): Table {
  const { rows: all, delimiter } = rowsOf(text);
  const { header, sample, rows } = layoutOf(all, delimiter);
  const width = sample[0].cells.length;
  const emptyStart = (cells: readonly string[]) =>
    cells.some(Boolean) ? cells.findIndex(Boolean) : Infinity;
  let margin = Math.min(width - 1, emptyStart(header));
  for (const { cells } of rows) if ((margin = Math.min(margin, emptyStart(cells))) === 0) break;
  // pandas and R label the rows in a first column that has no name.
  const origin = Number(sample[0].cells[0]);
  const counts = sample.every(({ cells }, i) => cells[0] === String(origin + i)) && origin <= 1;
  if (margin === 0 && header[0] === "" && (counts || header[1] === "0")) margin = 1;

  const decimal = decimalMark(rows, delimiter);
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
  const height = values.length / faults.length;
  const shape = faults.length === 1 ? [height] : [height, faults.length];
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
