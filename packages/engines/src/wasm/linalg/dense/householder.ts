// A reflector is H = I - tau v v^H with v[0] = 1. As in LAPACK, the rest of v is stored in the
// column that H clears, and the entry that is left has the opposite sign to the one that was there.
import { range } from "../../graph/node.ts";
import { PRECISION } from "../scalar.ts";
import { blockCount, forEach, inBlocks, when } from "../trace/control.ts";
import { finish, procedure } from "../trace/function.ts";
import { inLanes, sumLanes } from "../trace/lanes.ts";
import { type Entry, entry, type List, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { fill, norm, scale, scratchCopy, setIdentity, swapRows, unitScale } from "./basic.ts";
import { addProduct, addUpperProduct, groupWidth, inColumnGroups, workOf } from "./product.ts";

/** This many reflectors are gathered into one, to be applied by matrix products. */
const PANEL = 16;
/** Gathering them pays from this many columns and rows on. */
const GATHERED = { cols: 24, rows: 48 };

/** The entries of scratch memory that it takes to reflect such a matrix. */
export function scratchForReflecting(rows: number, cols: number): number {
  return rows < GATHERED.rows || cols < GATHERED.cols ? 0 : PANEL * (rows + 2 * cols + PANEL);
}

/** Turns the column x into (beta, v[1:]), where H^H x = (beta, 0, ...) is real, and sets tau[0]. */
export const makeReflector = procedure((x: Matrix, tau: Matrix): void => {
  const tail = x.block(1, 0);
  const rest = variable(norm(tail));
  when(rest.eq(0).and(x.get(0).im?.eq(0) ?? 1), () => {
    tau.set(0, 0, entry(0));
    finish();
  });
  const { safe } = PRECISION[x.type];
  const [size, factor] = [rest.add(x.get(0).abs1()), variable(real(1))];
  when(size.lt(1 / safe).or(size.gt(safe)), () => {
    factor.set(unitScale(size, x.type));
    scale(x, entry(factor));
    rest.set(norm(tail));
  });
  const alpha = x.get(0);
  const beta = entry(alpha.squaredNorm().add(rest.square()).sqrt().mul(alpha.re.sign().neg()));
  scale(tail, entry(1).div(alpha.sub(beta)));
  x.set(0, 0, beta.div(entry(factor)));
  tau.set(0, 0, beta.sub(alpha).div(beta));
});

const reflectColumns = inColumnGroups(
  (c: Matrix, first: Value, width: number, v: Matrix, tau: Entry): void => {
    const [tail, below] = [v.block(1, 0), c.block(1, 0)];
    const cols = range(width).map((j) => first.add(j));
    const dots = sumLanes(
      tail.rows,
      c,
      (i) => {
        const weight = tail.get(i).conj();
        return cols.map((j) => below.get(i, j).mul(weight));
      },
      groupWidth(c) / width,
    );
    const steps = cols.map((j, n) => dots[n].add(c.get(0, j)).mul(tau));
    cols.forEach((j, n) => c.update(0, j, (old) => old.sub(steps[n])));
    inLanes(tail.rows, c, (i) => {
      const weight = tail.get(i);
      cols.forEach((j, n) => below.update(i, j, (old) => old.sub(weight.mul(steps[n]))));
    });
  },
);

/** c becomes H c. */
export const reflect = procedure((v: Matrix, tau: Entry, c: Matrix): void =>
  when(tau.isZero().not(), () => reflectColumns(c, workOf(c.rows, c.cols), v, tau)),
);

/** Schreiber and Van Loan's T, with which the product of the reflectors in `v` is I - v T v^H. */
function gather(v: Matrix, tau: Matrix): Matrix {
  const t = Matrix.scratch(v, v.cols, v.cols);
  fill(t, entry(0));
  addUpperProduct(t, 1, v.adjoint(), v);
  // Column j of T is -tau[j] times the earlier columns times column j of v^H v, which it replaces.
  forEach(0, v.cols, (j) => {
    const own = tau.get(j);
    forEach(0, j, (k) => {
      const factor = t.get(k, j).mul(own).neg();
      forEach(0, k, (i) => t.update(i, j, (old) => old.add(t.get(i, k).mul(factor))));
      t.set(k, j, t.get(k, k).mul(factor));
    });
    t.set(j, j, own);
  });
  return t;
}

/** c becomes Q c or Q^H c, where Q is the product of the few reflectors in `panel`. */
const reflectPanel = procedure((panel: Matrix, tau: Matrix, c: Matrix, adjoint: boolean): void => {
  const count = panel.cols;
  // A matrix that has its zeros already, such as a tridiagonal one, gives reflectors that do nothing.
  const active = variable(int(0));
  forEach(0, count, (i) => active.set(active.add(tau.get(i).isZero().not())));
  const isSmall = c.cols.lt(GATHERED.cols).or(c.rows.lt(GATHERED.rows));
  when(isSmall.or(active.lt(PANEL / 2)), () => {
    forEach(0, count, (step) => {
      const i = adjoint ? step : count.sub(step).sub(1);
      reflect(panel.column(i, i), adjoint ? tau.get(i).conj() : tau.get(i), c.block(i, 0));
    });
    finish();
  });
  const v = scratchCopy(panel);
  forEach(0, count, (j) => {
    fill(v.column(j, 0, j), entry(0));
    v.set(j, j, entry(1));
  });
  const t = gather(v, tau);
  const [dots, steps] = [0, 1].map(() => Matrix.scratch(c, count, c.cols));
  for (const each of [dots, steps]) fill(each, entry(0));
  addProduct(dots, 1, v.adjoint(), c);
  addProduct(steps, 1, adjoint ? t.adjoint() : t, dots);
  addProduct(c, -1, v, steps);
});

/** Visits the panels of `count` reflectors, from the first or from the last. */
function inPanels(count: Value, forward: boolean, body: (first: Value, size: Value) => void) {
  if (forward) return inBlocks(count, PANEL, body);
  const last = blockCount(count, PANEL).sub(1).mul(PANEL);
  forEach(last, -1, (first) => body(first, count.sub(first).min(PANEL)), -PANEL);
}

/** c becomes Q c or Q^H c, where Q is the product of as many reflectors as there are taus. */
export const applyReflectors = procedure(
  (v: Matrix, tau: Matrix, c: Matrix, adjoint: boolean): void =>
    inPanels(tau.rows, adjoint, (i, size) =>
      reflectPanel(v.block(i, i, undefined, size), tau.block(i, 0), c.block(i, 0), adjoint),
    ),
);

/** The reflectors in `a` become the first columns of Q. */
export const formQ = procedure((a: Matrix, tau: Matrix): void => {
  const count = tau.rows;
  fill(a.block(0, count, count), entry(0));
  setIdentity(a.block(count, count));
  // From the last on, each meets only the block that is no longer the identity's.
  inPanels(count, false, (first, size) => {
    const end = first.add(size);
    reflectPanel(
      a.block(first, first, undefined, size),
      tau.block(first, 0),
      a.block(first, end),
      false,
    );
    const column = (i: Value): void => {
      const own = tau.get(i);
      reflect(a.column(i, i), own, a.block(i, i.add(1), undefined, end.sub(i).sub(1)));
      fill(a.column(i, 0, i), entry(0));
      a.set(i, i, entry(1).sub(own));
      scale(a.column(i, i.add(1)), own.neg());
    };
    forEach(end.sub(1), first.sub(1), column, -1);
  });
});

/** Clears column i below the diagonal, and reflects the columns after it. */
export function eliminateColumn(a: Matrix, tau: Matrix, i: Value): void {
  makeReflector(a.column(i, i), tau.block(i, 0));
  reflect(a.column(i, i), tau.get(i).conj(), a.block(i, i.add(1)));
}

/** `a` becomes R and the reflectors of Q. */
export const factorQr = procedure((a: Matrix, tau: Matrix): void =>
  inPanels(tau.rows, true, (first, size) => {
    const [panel, taus] = [a.block(first, first, undefined, size), tau.block(first, 0)];
    forEach(0, size, (i) => eliminateColumn(panel, taus, i));
    reflectPanel(panel, taus, a.block(first, first.add(size)), true);
  }),
);

/**
 * The same, with the longest of the remaining columns taken next. Those with a nonzero `order` go
 * first, and it ends as the order of the columns, counted from 1.
 */
export const factorPivotedQr = procedure((a: Matrix, order: List, tau: Matrix): void => {
  const exchange = (i: Value, j: Value): void => {
    swapRows(a.transpose(), i, j);
    order.swap(i, j);
  };
  const fixed = variable(int(0));
  forEach(0, a.cols, (j) => {
    const leads = order.get(j).ne(0);
    order.set(j, j.add(1));
    when(leads, () => exchange(j, fixed));
    fixed.set(fixed.add(leads));
  });
  forEach(0, tau.rows, (i) => {
    const [best, longest] = [variable(i), variable(real(-1))];
    forEach(i, i.lt(fixed).select(i, a.cols), (j) => {
      const length = norm(a.column(j, i));
      best.set(length.gt(longest).select(j, best));
      longest.set(longest.max(length));
    });
    exchange(i, best);
    eliminateColumn(a, tau, i);
  });
});
