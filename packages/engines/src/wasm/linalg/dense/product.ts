// Matrix products, in which the factorisations do most of their work.
import { range } from "../../graph/node.ts";
import { Scalar, sum } from "../scalar.ts";
import { blockCount, type Exit, forEach, inBlocks, inGroups, when } from "../trace/control.ts";
import { finish, multiplyAdd, procedure, sharedLoop } from "../trace/function.ts";
import { inLanes, sumLanes } from "../trace/lanes.ts";
import {
  type Entry,
  type Field,
  lanesOf,
  Matrix,
  type Position,
  vectorOf,
} from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";

/** So much of the left factor is packed at a time, to stay in the second cache. */
export const PACKED = { rows: 96, depth: 256 };
const UNROLLED_DEPTH = 4;

/** How many columns a loop takes at once: as many as leave its numbers in registers. */
export const groupWidth = ({ complex }: Field): number => (complex ? 2 : 4);
/** Two vectors. With a group's four numbers, that makes eight sums. */
const tileHeight = ({ type, complex }: Field): number => lanesOf(type) * (complex ? 1 : 2);

export function workOf(...sizes: readonly Value[]): Value {
  return sizes.map((size) => size.toReal()).reduce((a, b) => a.mul(b));
}

/** Work on each group of columns of a matrix, which threads may share. */
export function inColumnGroups<Args extends unknown[]>(
  body: (c: Matrix, first: Value, width: number, ...args: Args) => void,
): (c: Matrix, work: Value, ...args: Args) => void {
  const loop = sharedLoop((group: Value, c: Matrix, args: Args): void => {
    const size = groupWidth(c);
    const start = group.mul(size);
    inGroups(c.cols.sub(start).min(size), size, (j, width) =>
      body(c, start.add(j), width, ...args),
    );
  });
  return (c, work, ...args) => loop(blockCount(c.cols, groupWidth(c)), work, c, args);
}

type Sign = 1 | -1;
const signed = (old: Entry, sign: Sign, x: Entry): Entry => (sign > 0 ? old.add(x) : old.sub(x));

/** The column y gains or loses a x. */
export const addColumn = procedure((y: Matrix, sign: Sign, a: Matrix, x: Matrix): void => {
  if (a.transposed) {
    return inGroups(a.rows, groupWidth(a), (first, width) => {
      const rows = range(width).map((i) => first.add(i));
      const dots = sumLanes(a.cols, a, (k) => {
        const factor = x.get(k);
        return rows.map((i) => a.get(i, k).mul(factor));
      });
      rows.forEach((i, n) => y.update(i, 0, (old) => signed(old, sign, dots[n])));
    });
  }
  inGroups(a.cols, groupWidth(a), (first, width) => {
    const cols = range(width).map((k) => first.add(k));
    const factors = cols.map((k) => x.get(k));
    inLanes(a.rows, a, (i) => {
      const total = sum(cols.map((k, n) => a.get(i, k).mul(factors[n])));
      y.update(i, 0, (old) => signed(old, sign, total));
    });
  });
});

/** Lays the strips of `a` that are one tile high side by side. The last repeats its last row. */
const pack = procedure((packed: Matrix, a: Matrix): void => {
  const [height, lanes] = [tileHeight(a), lanesOf(a.type)];
  inBlocks(a.rows, height, (top, rows) => {
    const [strip, from] = [packed.block(0, top.div(height).mul(a.cols)), a.block(top, 0)];
    const singly = (): void => {
      const sources = range(height).map((i) => rows.sub(1).min(i));
      forEach(0, a.cols, (k) => sources.forEach((row, i) => strip.set(i, k, from.get(row, k))));
    };
    if (a.transposed) return singly();
    const inVectors = (k: Value): void => {
      for (let offset = 0; offset < height; offset += lanes) {
        const at: Position = { index: int(0), offset, lanes: "adjacent" };
        strip.set(at, k, from.get(at, k));
      }
    };
    when(rows.eq(height), () => forEach(0, a.cols, inVectors), singly);
  });
});

/** The product of a packed strip and `width` columns, by column and then by vector. */
function tile(strip: Matrix, b: Matrix, width: number): Entry[][] {
  const lanes = lanesOf(b.type);
  // Complex numbers are multiplied part by part, and the four sums are combined at the end.
  const left = Matrix.at({ type: b.type, complex: false }, strip.address, 2 * lanes, b.rows);
  const right = b.conjugated ? b.conjugate() : b;
  const zero = real(0).spread(vectorOf(b.type));
  const sums = range(width * (b.complex ? 2 : 1)).map(() => [variable(zero), variable(zero)]);
  const trip = (index: Value, exit: Exit): void => {
    const [from, remaining] = [left.block(0, index), b.rows.sub(index)];
    for (const offset of range(UNROLLED_DEPTH)) {
      // Without a branch between the steps, V8 does all their loads first and runs out of registers.
      if (offset > 0) when(remaining.eq(offset), exit);
      const vectors = [0, 1].map(
        (v) => from.get({ index: int(0), offset: (2 * offset + v) * lanes, lanes: "adjacent" }).re,
      );
      for (const j of range(width)) {
        const { parts } = right.get({ index, offset, lanes: "same" }, j);
        parts.forEach((factor, part) =>
          sums[j * parts.length + part].forEach((total, v) =>
            total.set(multiplyAdd(vectors[v], factor, total)),
          ),
        );
      }
    }
  };
  forEach(0, b.rows, trip, UNROLLED_DEPTH);
  return range(width).map((j) => {
    if (!b.complex) return sums[j].map((total) => new Scalar<Value>(total));
    const [byReal, byImaginary] = [0, 1].map((part) => Scalar.of<Value>(sums[2 * j + part]));
    const turned = new Scalar(byImaginary.im!.neg(), byImaginary.re);
    return [signed(byReal, b.conjugated ? -1 : 1, turned)];
  });
}

/** Of column j, only the rows before `reach + j` change. */
const addPacked = inColumnGroups(
  (c: Matrix, first: Value, width: number, sign: Sign, packed: Matrix, b: Matrix, reach: Value) => {
    const [height, lanes] = [tileHeight(c), lanesOf(c.type)];
    const ends = range(width).map((j) => c.rows.min(reach.add(first).add(j)));
    inBlocks(ends[width - 1], height, (top) => {
      const strip = packed.block(0, top.div(height).mul(b.rows));
      const [sums, target] = [tile(strip, b.block(0, first), width), c.block(top, first)];
      const whole = (x: Entry, offset: number, j: number): void => {
        const at: Position = { index: int(0), offset, lanes: "adjacent" };
        target.update(at, j, (old) => signed(old, sign, x));
      };
      const partial = (x: Entry, offset: number, j: number): void => {
        for (const lane of range(lanes)) {
          const add = (old: Entry): Entry =>
            signed(
              old,
              sign,
              x.map((part) => part.lane(lane)),
            );
          when(top.add(offset + lane).lt(ends[j]), () => target.update(offset + lane, j, add));
        }
      };
      const each = (store: typeof whole) => (): void =>
        sums.forEach((column, j) => column.forEach((x, v) => store(x, v * lanes, j)));
      when(top.add(height).le(ends[0]), each(whole), each(partial));
    });
  },
);

const addTiles = procedure((c: Matrix, sign: Sign, a: Matrix, b: Matrix, reach: Value): void => {
  const height = tileHeight(a);
  const strips = blockCount(a.rows.min(PACKED.rows), height);
  const packed = Matrix.scratch(a, height, strips.mul(a.cols.min(PACKED.depth)));
  inBlocks(a.cols, PACKED.depth, (k, depth) =>
    inBlocks(a.rows, PACKED.rows, (i, rows) => {
      pack(packed, a.block(i, k, rows, depth));
      const work = workOf(rows, depth, c.cols);
      addPacked(c.block(i, 0, rows), work, sign, packed, b.block(k, 0, depth), reach.sub(i));
    }),
  );
});

/** c gains or loses a b. */
export const addProduct = procedure((c: Matrix, sign: Sign, a: Matrix, b: Matrix): void => {
  if (c.transposed) return addProduct(c.transpose(), sign, b.transpose(), a.transpose());
  // Packing pays only if several columns use it.
  if (!a.transposed || !b.transposed) {
    when(c.cols.lt(groupWidth(c)), () => {
      forEach(0, c.cols, (j) => addColumn(c.column(j), sign, a, b.column(j)));
      finish();
    });
  }
  addTiles(c, sign, a, b, c.rows);
});

/** The same for the upper triangle of c alone. */
export function addUpperProduct(c: Matrix, sign: Sign, a: Matrix, b: Matrix): void {
  addTiles(c, sign, a, b, int(1));
}
