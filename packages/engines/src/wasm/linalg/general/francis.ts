// The QR algorithm on a Hessenberg matrix of norm about 1. A real one takes a shift and its
// conjugate at once, and ends with a block of two rows for each conjugate pair.
import { range } from "../../graph/node.ts";
import { Scalar } from "../scalar.ts";
import { makeReflector } from "../small/householder.ts";
import { givens, hypot, magnitude, rotate, type Rotation } from "../spectral/rotation.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import { type At, type Entry, entry, type Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";

const ULP = Number.EPSILON;
const TINY = 2 ** -960;
const SWEEPS_PER_ROW = 30;
/** Every so many sweeps without progress, an arbitrary shift breaks the cycle. */
const PATIENCE = 10;

/** The rows from `top` to `last` of `h` are being worked on. */
interface Window {
  readonly h: Matrix;
  readonly z: Matrix | undefined;
  readonly top: Value;
  readonly last: Value;
  /** Whether the rest of `h` is kept up to date too. The eigenvalues alone do not need it. */
  readonly whole: boolean;
}

/** Ahues and Tisseur's test of whether h[k, k - 1] may be taken as zero. */
function negligible(h: Matrix, k: Value): Value {
  const j = k.sub(1);
  const [below, above] = [h.get(k, j).abs1(), h.get(j, k).abs1()];
  const [before, own] = [h.get(j, j), h.get(k, k)];
  const scale = variable(before.abs1().add(own.abs1()));
  when(scale.eq(0), () => {
    when(j.gt(0), () => scale.set(h.get(j, j.sub(1)).abs1()));
    when(k.add(1).lt(h.rows), () => scale.set(scale.add(h.get(k.add(1), k).abs1())));
  });
  const verdict = variable(below.le(TINY));
  when(below.le(scale.mul(ULP)), () => {
    const gap = before.sub(own).abs1();
    const size = own.abs1().max(gap).add(below.max(above));
    const bound = gap.mul(ULP).mul(own.abs1().div(size)).max(TINY);
    verdict.set(verdict.or(below.mul(above.div(size)).le(bound)));
  });
  return verdict;
}

function squareRoot(z: Entry): Entry {
  const im = z.im ?? real(0);
  const long = magnitude(z).add(z.re.abs()).mul(0.5).sqrt();
  const short = long.eq(0).select(long, im.abs().div(long.mul(2)));
  const negative = z.re.lt(0);
  return new Scalar(negative.select(short, long), negative.select(long, short).mul(im.sign()));
}

/** The eigenvalue of the last two rows that is nearer to the last entry. */
function wilkinsonShift({ h, last }: Window): Entry {
  const before = last.sub(1);
  const own = h.get(last, last);
  const half = h.get(before, before).sub(own).times(0.5);
  const coupling = squareRoot(h.get(before, last)).mul(squareRoot(h.get(last, before)));
  const size = entry(half.abs1().max(coupling.abs1()));
  const [x, u] = [half.div(size), coupling.div(size)];
  const root = squareRoot(x.mul(x).add(u.mul(u)));
  const away = x.add(root).unless(x.conj().mul(root).re.lt(0), x.sub(root));
  return own.sub(coupling.mul(u.div(away))).unless(coupling.isZero(), own);
}

function arbitraryShift({ h, top, last }: Window, atBottom: Value): Entry {
  const [corner, k] = [atBottom.select(last, top), atBottom.select(last, top.add(1))];
  const link = (row: Value): Value => h.get(row, row.sub(1)).abs1();
  if (h.complex) return h.get(corner, corner).add(entry(link(k).mul(0.75)));
  const size = link(k).add(link(atBottom.select(k.sub(1), k.add(1))));
  return h.get(corner, corner).add(new Scalar(real(0.75), real(Math.sqrt(0.4375))).times(size));
}

type Transform = (entries: Entry[]) => Entry[];

/** Transforms `size` rows from k on, starting at a column, and then the same columns. */
function transform(
  { h, z, top, last, whole }: Window,
  k: Value,
  size: number,
  firstColumn: Value,
  [onRows, onColumns]: readonly Transform[],
): void {
  const rows = h.block(k, 0);
  forEach(firstColumn, whole ? h.cols : last.add(1), (j) =>
    onRows(range(size).map((i) => rows.get(i, j))).forEach((x, i) => rows.set(i, j, x)),
  );
  const first = whole ? 0 : top;
  const reached = h.block(first, k, k.add(size).min(last).add(1).sub(first));
  for (const columns of z ? [reached, z.block(0, k)] : [reached]) {
    inLanes(columns.rows, columns, (i: At) =>
      onColumns(range(size).map((j) => columns.get(i, j))).forEach((x, j) => columns.set(i, j, x)),
    );
  }
}

/** The first column of (h - shift)(h - conj(shift)), up to a factor, as if h began at `start`. */
function bulgeAt(h: Matrix, start: Value, shift: Entry): Value[] {
  const block = h.block(start, start);
  const at = (i: number, j: number): Value => block.get(i, j).re;
  const [offset, im] = [at(0, 0).sub(shift.re), shift.im!];
  const size = offset.abs().add(im.abs()).add(at(1, 0).abs());
  const below = at(1, 0).div(size);
  const squares = offset.mul(offset.div(size)).add(im.mul(im.div(size)));
  return [
    below.mul(at(0, 1)).add(squares),
    below.mul(offset.add(at(1, 1)).sub(shift.re)),
    below.mul(at(2, 1)),
  ];
}

const doubleSweep = procedure((window: Window, shift: Entry): void => {
  const { h, top, last } = window;
  // Start below two small subdiagonal entries if there are any: the shift would blur there.
  const start = variable(last.sub(2));
  whileTrue(
    () => start.gt(top),
    (exit) => {
      const [first, second, third] = bulgeAt(h, start, shift).map((x) => x.abs());
      const around = h.block(start.sub(1), start.sub(1));
      const [before, own, after] = range(3).map((i) => around.get(i, i).abs1());
      const spill = around.get(1, 0).abs1().mul(second.add(third));
      when(spill.lt(first.mul(before.add(own).add(after)).mul(ULP)), exit);
      start.set(start.sub(1));
    },
  );
  const bulge = bulgeAt(h, start, shift).map(variable);
  function chase(k: Value, size: number): void {
    const v = bulge.slice(0, size).map((x) => entry(x));
    const tau = makeReflector(v, 0, (x) => x.sign());
    const behind = h.block(k, k.sub(1));
    when(
      k.gt(start),
      () => v.forEach((x, i) => behind.set(i, 0, i === 0 ? x : entry(0))),
      () => when(k.gt(top), () => behind.update(0, 0, (old) => old.mul(entry(1).sub(tau)))),
    );
    const reflect: Transform = ([first, ...rest]) => {
      const step = rest.reduce((total, x, i) => total.add(x.mul(v[i + 1])), first).mul(tau);
      return [first.sub(step), ...rest.map((x, i) => x.sub(step.mul(v[i + 1])))];
    };
    transform(window, k, size, k, [reflect, reflect]);
  }
  forEach(start, last.sub(1), (k) => {
    chase(k, 3);
    bulge.forEach((x, i) => x.set(h.get(k.add(i + 1).min(last), k).re));
  });
  chase(last.sub(1), 2);
});

/** z / |z|, and 1 for zero. */
function phase({ re, im }: Entry): Entry {
  const { c, s } = givens(re, im!);
  return new Scalar(c, s).times(re.add(0).sign());
}

const singleSweep = procedure((window: Window, shift: Entry): void => {
  const { h, top, last } = window;
  forEach(top, last, (k) => {
    const from = k.sub(1).max(top);
    const [own, g] = [h.get(k, from), h.get(k.add(1), from)];
    const f = own.unless(k.eq(top), own.sub(shift));
    const { c, s: size } = givens(magnitude(f), magnitude(g));
    const s = phase(f).mul(phase(g).conj()).times(size);
    const by =
      (sine: Entry): Transform =>
      ([x, y]) => [x.times(c).add(y.mul(sine)), y.times(c).sub(x.mul(sine.conj()))];
    transform(window, k, 2, from, [by(s), by(s.conj())]);
    when(k.gt(top), () => h.set(k.add(1), from, entry(0)));
  });
});

const turnPair = procedure(({ h, z, top, last }: Window, rotation: Rotation): void => {
  for (const lines of [h.block(0, top).transpose(), h.block(0, 0, last.add(1)), z])
    rotate(lines, top, last, rotation);
});

/** Makes a real window of two rows triangular, or gives a conjugate pair's equal diagonal entries. */
const standardisePair = procedure((window: Window): void => {
  const block = window.h.block(window.top, window.top);
  const corners = [
    [0, 0],
    [0, 1],
    [1, 0],
    [1, 1],
  ];
  const read = (): Value[] => corners.map(([i, j]) => block.get(i, j).re);
  function triangulate(x: Value, y: Value, first: Value, second: Value): void {
    const [[, above, below], length] = [read(), hypot(x, y)];
    turnPair(window, { c: x.div(length), s: y.div(length) });
    [first, above.sub(below), 0, second].forEach((value, k) =>
      block.set(corners[k][0], corners[k][1], entry(value)),
    );
    finish();
  }
  const [a, b, c, d] = read();
  when(b.eq(0), () => triangulate(real(0), real(1), d, a));
  const half = a.sub(d).mul(0.5);
  const size = half.abs().max(b.abs()).max(c.abs());
  const coupling = b.div(size).mul(c.div(size));
  const discriminant = half.div(size).square().add(coupling);
  when(discriminant.ge(4 * ULP), () => {
    const far = half.add(half.sign().mul(size).mul(discriminant.sqrt()));
    triangulate(far, c, d.add(far), d.sub(b.div(far).mul(c)));
  });
  when(half.ne(0), () => {
    const radius = hypot(b.add(c), a.sub(d));
    const cosine = b.add(c).abs().div(radius).add(1).mul(0.5).sqrt();
    turnPair(window, { c: cosine, s: half.neg().div(radius.mul(cosine)).mul(b.add(c).sign()) });
    const mean = block.get(0, 0).add(block.get(1, 1)).times(0.5);
    for (const i of [0, 1]) block.set(i, i, mean);
  });
  const [mean, above, below] = read();
  when(below.ne(0).and(above.eq(0).or(above.sign().eq(below.sign()))), () => {
    const [x, y] = [above.abs().sqrt(), below.abs().sqrt()];
    const spread = below.sign().mul(x).mul(y);
    triangulate(x, y, mean.add(spread), mean.sub(spread));
  });
});

/** `h` becomes its Schur form, and `z` is rotated along. Returns whether it failed to converge. */
export const iterateFrancis = returning(
  "i32",
  (h: Matrix, z: Matrix | undefined, whole: boolean): Value => {
    const [last, sweeps] = [variable(h.rows.sub(1)), variable(int(0))];
    function sweep(window: Window): void {
      sweeps.set(sweeps.add(1));
      when(sweeps.gt(h.rows.max(10).mul(SWEEPS_PER_ROW)), () => finish(int(1)));
      const [take, rounds] = [h.complex ? singleSweep : doubleSweep, sweeps.div(PATIENCE)];
      when(
        rounds.mul(PATIENCE).eq(sweeps),
        () => take(window, arbitraryShift(window, rounds.and(1).not())),
        () => take(window, wilkinsonShift(window)),
      );
    }
    whileTrue(
      () => last.gt(0),
      () => {
        const top = variable(int(0));
        const split = (k: Value, exit: () => void): void =>
          when(negligible(h, k), () => {
            h.set(k, k.sub(1), entry(0));
            top.set(k);
            exit();
          });
        forEach(last, 0, split, -1);
        const window = { h, z, top: top.fixed(), last: last.fixed(), whole };
        const accept = (): void => {
          if (!h.complex) when(top.lt(last), () => standardisePair(window));
          last.set(top.sub(1));
          sweeps.set(0);
        };
        when(last.sub(top).le(h.complex ? 0 : 1), accept, () => sweep(window));
      },
    );
    return int(0);
  },
);
