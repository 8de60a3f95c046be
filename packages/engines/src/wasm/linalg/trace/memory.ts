// Views of memory for traced code. Whatever the type in memory, a single number is held as an f64,
// so only the loops that run in lanes round to f32.
import { Scalar } from "../scalar.ts";
import { reserve } from "./function.ts";
import { here } from "./scope.ts";
import { emitted, int, type Operand, real, type Type, Value } from "./value.ts";

export type Stored = "i32" | "f32" | "f64";
export type Entry = Scalar<Value>;

const BYTES = { i32: 4, f32: 4, f64: 8 } as const;
export const lanesOf = (type: Stored): number => 16 / BYTES[type];
export const vectorOf = (type: Stored): Type => (type === "f32" ? "f32x4" : "f64x2");
export const entry = (value: Operand): Entry => new Scalar(real(value));

export const NOT_A_NUMBER: Entry = new Scalar(real(NaN), real(NaN));

/** `index + offset`, where the offset goes into the instruction. */
export interface Position {
  readonly index: Value;
  readonly offset: number;
  /** Whether it is of a vector of elements from there on, or of one element in every lane. */
  readonly lanes?: "adjacent" | "same";
}

export type At = Operand | Position;

function positionOf(at: At): Position {
  if (typeof at === "number") return { index: int(0), offset: at };
  return at instanceof Value ? { index: at, offset: 0 } : at;
}

/** Numbers side by side. */
export class List {
  readonly type: Stored;
  readonly address: Value;

  constructor(type: Stored, address: Value) {
    this.type = type;
    this.address = address;
  }

  static scratch(type: Stored, length: Operand): List {
    return new List(type, reserve(int(length).mul(BYTES[type])));
  }

  from(first: Operand): List {
    const index = int(first);
    if (!index.scope && index.held === 0) return this;
    return new List(this.type, this.address.add(index.mul(BYTES[this.type])));
  }

  get(at: At): Value {
    const { type } = this;
    const { index, offset, lanes } = positionOf(at);
    const [address, bytes] = [this.from(index).address, offset * BYTES[type]];
    if (lanes) {
      const load = lanes === "same" ? `v128.load${8 * BYTES[type]}_splat` : "v128.load";
      return emitted(vectorOf(type), [address], (code) => code.memory(load, bytes));
    }
    return emitted(type === "i32" ? type : "f64", [address], (code) => {
      code.memory(`${type}.load`, bytes);
      if (type === "f32") code.op("f64.promote_f32");
    });
  }

  set(at: At, given: Operand): void {
    const { type } = this;
    const { index, offset, lanes } = positionOf(at);
    const single = type === "i32" ? int(given) : real(given);
    const value = lanes ? single.spread(vectorOf(type)) : single;
    const code = value.push(this.from(index).address.push(here().code));
    if (!lanes && type === "f32") code.op("f32.demote_f64");
    code.memory(`${lanes ? "v128" : type}.store`, offset * BYTES[type]);
  }

  swap(first: Value, second: Value): void {
    const [x, y] = [this.get(first), this.get(second)];
    this.set(first, y);
    this.set(second, x);
  }
}

export interface Field {
  readonly type: Stored;
  readonly complex: boolean;
}

interface Layout extends Field {
  readonly address: Value;
  readonly rows: Value;
  readonly cols: Value;
  /** Bytes from a column to the next. A complex one has its imaginary parts in the second half. */
  readonly stride: Value;
  /** Then it is the rows that lie side by side. */
  readonly transposed?: boolean;
  readonly conjugated?: boolean;
}

/** Stored by columns, as in LAPACK. A vector is a matrix with one. */
export class Matrix implements Layout {
  readonly type: Stored;
  readonly complex: boolean;
  readonly address: Value;
  readonly rows: Value;
  readonly cols: Value;
  readonly stride: Value;
  readonly transposed: boolean;
  readonly conjugated: boolean;

  constructor(layout: Layout, changes: Partial<Layout> = {}) {
    const all = { ...layout, ...changes };
    this.type = all.type;
    this.complex = all.complex;
    this.address = all.address;
    this.rows = all.rows;
    this.cols = all.cols;
    this.stride = all.stride;
    this.transposed = all.transposed ?? false;
    this.conjugated = all.complex && (all.conjugated ?? false);
  }

  /** Without gaps between its columns. */
  static at({ type, complex }: Field, address: Value, rows: Operand, cols: Operand): Matrix {
    const stride = int(rows).mul(BYTES[type] * (complex ? 2 : 1));
    return new Matrix({ type, complex, address, rows: int(rows), cols: int(cols), stride });
  }

  static scratch(field: Field, rows: Operand, cols: Operand = 1): Matrix {
    const shaped = Matrix.at(field, int(0), rows, cols);
    return new Matrix(shaped, { address: reserve(shaped.stride.mul(cols)) });
  }

  /** To the last row and column, unless told otherwise. */
  block(row: Operand, col: Operand, rows?: Operand, cols?: Operand): Matrix {
    const [along, across] = this.transposed ? [col, row] : [row, col];
    return new Matrix(this, {
      address: this.line(across).from(along).address,
      rows: int(rows ?? this.rows.sub(row)),
      cols: int(cols ?? this.cols.sub(col)),
    });
  }

  column(col: Operand, firstRow: Operand = 0, rows?: Operand): Matrix {
    return this.block(firstRow, col, rows, 1);
  }

  /** A real column's numbers. */
  list(col: Operand = 0): List {
    return this.line(col);
  }

  transpose(): Matrix {
    return new Matrix(this, { rows: this.cols, cols: this.rows, transposed: !this.transposed });
  }

  conjugate(): Matrix {
    return new Matrix(this, { conjugated: !this.conjugated });
  }

  adjoint(): Matrix {
    return this.transpose().conjugate();
  }

  /** Only the index along which elements are adjacent may be of several. */
  get(row: At, col: At = 0): Entry {
    const { parts, at } = this.locate(row, col);
    const stored = Scalar.of(parts.map((part) => part.get(at)));
    return this.conjugated ? stored.conj() : stored;
  }

  set(row: At, col: At, value: Entry): void {
    const { parts, at } = this.locate(row, col);
    const { re, im } = this.conjugated ? value.conj() : value;
    parts.forEach((part, i) => part.set(at, i === 0 ? re : (im ?? 0)));
  }

  update(row: At, col: At, change: (old: Entry) => Entry): void {
    this.set(row, col, change(this.get(row, col)));
  }

  /** Two entries of a column. */
  swap(first: Value, second: Value, col: Value): void {
    const [x, y] = [this.get(first, col), this.get(second, col)];
    this.set(first, col, y);
    this.set(second, col, x);
  }

  private line(across: Operand): List {
    const index = int(across);
    const first = !index.scope && index.held === 0;
    return new List(this.type, first ? this.address : this.address.add(this.stride.mul(index)));
  }

  private locate(row: At, col: At): { parts: List[]; at: Position } {
    const [along, across] = (this.transposed ? [col, row] : [row, col]).map(positionOf);
    if (across.lanes === "adjacent") throw new Error("lanes must lie side by side");
    const re = this.line(across.index.add(across.offset));
    const parts = [re];
    if (this.complex) parts.push(new List(this.type, re.address.add(this.stride.div(2))));
    return { parts, at: across.lanes ? { ...along, lanes: "same" } : along };
  }
}
