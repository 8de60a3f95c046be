import {
  add,
  floordiv,
  mod,
  multiply,
  negate,
  product,
  sum,
  termsOf,
  variable,
} from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import type { Basis } from "./report.ts";

export interface Fit<T> {
  readonly formula: T;
  readonly basis: Basis;
}

/** A building block of formulas. `choices` counts the numbers that were free in picking it. */
interface Block {
  readonly dim: Dim;
  readonly cost: number;
  readonly choices: number;
}

const DIVISORS = [2, 3, 4, 5, 8, 16, 32];
/** With no export to spare any numbers fit, so only small ones are believed. */
const SMALL = 12;

export function monomials(names: readonly string[], degree: number): Dim[] {
  if (degree === 0) return [1];
  return names.flatMap((name, i) =>
    monomials(names.slice(i), degree - 1).map((rest) => multiply(variable(name), rest)),
  );
}

/** `(n - 1)*(m - 1)`, `n*(n - 1)` and the like: the interior of a grid, or its pairs. */
export function shiftedProducts(names: readonly string[]): Dim[] {
  return names.flatMap((first, i) =>
    names.slice(i).flatMap((second) => {
      const [a, b] = [variable(first), variable(second)];
      const both = [-1, 1, -2, 2].map((shift) => multiply(add(a, shift), add(b, shift)));
      const pairs = first === second ? [-1, 1].map((shift) => multiply(a, add(a, shift))) : [];
      return [...both, ...pairs, ...pairs.map((dim) => floordiv(dim, 2))];
    }),
  );
}

function divisions(names: readonly string[]): Block[] {
  return names.flatMap((name) =>
    DIVISORS.flatMap((divisor) =>
      [...new Set([0, 1, divisor - 1])].flatMap((shift): Block[] => {
        const dim = add(variable(name), shift);
        const cost = 2 + Math.log2(divisor) / 2 + (shift ? 0.5 : 0);
        return [
          { dim: floordiv(dim, divisor), cost, choices: 1 },
          { dim: mod(dim, divisor), cost: cost + 1, choices: 1 },
          { dim: mod(negate(dim), divisor), cost: cost + 1.25, choices: 1 },
        ];
      }),
    ),
  );
}

/** The whole numbers `x` with `columns · x = values`, if there is just one such list. */
function solveExactly(
  columns: readonly (readonly number[])[],
  values: readonly number[],
): number[] | undefined {
  const rows = values.map((value, k) => [...columns.map((column) => column[k]), value]);
  for (let i = 0; i < columns.length; i++) {
    const [pivot] = rows.slice(i).sort((a, b) => Math.abs(b[i]) - Math.abs(a[i]));
    if (!pivot || Math.abs(pivot[i]) < 1e-9) return undefined;
    rows.splice(i, 0, ...rows.splice(rows.indexOf(pivot), 1));
    for (const row of rows) {
      const ratio = row[i] / pivot[i];
      if (row !== pivot) pivot.forEach((entry, j) => (row[j] -= ratio * entry));
    }
  }
  const x = columns.map((_, i) => Math.round(rows[i][columns.length] / rows[i][i]) + 0);
  const holds = values.every(
    (value, k) => columns.reduce((total, column, i) => total + x[i] * column[k], 0) === value,
  );
  return holds && x.every((entry) => entry !== 0 && Number.isSafeInteger(entry)) ? x : undefined;
}

/** The divisions in `dim` that leave the same remainder in every export, though others can occur. */
export function untestedDivisors(dim: Dim, samples: readonly Sizes[]): [Dim, number][] {
  return termsOf(dim).flatMap(({ factors }) =>
    factors.flatMap((atom): [Dim, number][] => {
      if (atom.kind === "variable") return [];
      const inner = [atom.left, atom.right].flatMap((side) => untestedDivisors(side, samples));
      if ((atom.kind !== "floordiv" && atom.kind !== "mod") || typeof atom.right !== "number")
        return inner;
      const rest = mod(atom.left, atom.right);
      const seen = new Set(samples.map((sizes) => evaluate(rest, sizes)));
      const nearby = Object.entries(samples[0]).flatMap(([name, size]) =>
        [1, 2].map((step) => ({ ...samples[0], [name]: size + step })),
      );
      const isUntested =
        seen.size === 1 && nearby.some((sizes) => !seen.has(evaluate(rest, sizes)));
      return isUntested ? [[atom.left, atom.right], ...inner] : inner;
    }),
  );
}

/** Finds the simplest integer formula that takes the given value in each export. */
export class IntegerFitter {
  readonly samples: readonly Sizes[];
  /** Sizes that the module is known to have, by key. A number is most likely one of them. */
  readonly known = new Map<string, Dim>();
  private readonly candidates: (readonly Block[])[];
  private readonly columns = new Map<Dim, number[]>();
  private readonly found = new Map<string, Fit<Dim> | undefined>();

  constructor(samples: readonly Sizes[]) {
    this.samples = samples;
    const names = Object.keys(samples[0]);
    const one: Block = { dim: 1, cost: 0.5, choices: 0 };
    const powers = [1, 2, 3].map((degree) =>
      monomials(names, degree).map((dim) => ({ dim, cost: degree, choices: 0 })),
    );
    const products = shiftedProducts(names).map((dim) => ({ dim, cost: 3, choices: 1 }));
    const low = [...powers[0], ...powers[1]];
    const singles = [...powers.flat(), ...products, ...divisions(names)].map((block) => [block]);
    const pairs = low.flatMap((first, i) => low.slice(i + 1).map((second) => [first, second]));
    const halves = divisions(names)
      .filter(({ cost }) => cost <= 3)
      .flatMap((half) => powers[0].map((whole) => [whole, half]));
    this.candidates = [...singles, ...pairs, ...halves].flatMap((blocks) => [
      blocks,
      [...blocks, one],
    ]);
  }

  learn(dim: Dim): void {
    if (typeof dim !== "number" && !this.known.has(dim.key)) this.known.set(dim.key, dim);
  }

  valuesOf(dim: Dim): number[] {
    let column = this.columns.get(dim);
    if (!column)
      this.columns.set(dim, (column = this.samples.map((sizes) => evaluate(dim, sizes) ?? NaN)));
    return column;
  }

  fit(values: readonly number[]): Fit<Dim> | undefined {
    if (values.every((value) => value === values[0]))
      return { formula: values[0], basis: "proved" };
    const key = values.join();
    if (!this.found.has(key)) this.found.set(key, this.search(values));
    const simplest = this.found.get(key);
    const known = [...this.known.values()].find((dim) => this.valuesOf(dim).join() === key);
    if (known === undefined) return simplest;
    return {
      formula: known,
      basis: this.basis(
        known,
        this.samples.length > 2 ? 1 : simplest?.basis === "confirmed" ? 1 : 0,
      ),
    };
  }

  private basis(formula: Dim, spare: number): Basis {
    return spare > 0 && untestedDivisors(formula, this.samples).length === 0
      ? "confirmed"
      : "fitted";
  }

  private search(values: readonly number[]): Fit<Dim> | undefined {
    let best: (Fit<Dim> & { cost: number }) | undefined;
    for (const blocks of this.candidates) {
      const x = solveExactly(
        blocks.map(({ dim }) => this.valuesOf(dim)),
        values,
      );
      if (!x) continue;
      const choices = blocks.reduce((total, block) => total + block.choices, 0);
      // Picking among a few blocks with no factor on them uses up less than a whole export.
      const free =
        choices > 0 ? x.filter((entry) => Math.abs(entry) !== 1).length + choices : x.length;
      const spare = values.length - Math.max(free, x.length);
      if (
        spare < 0 ||
        (spare === 0 && x.some((entry) => Math.abs(entry) > (choices > 0 ? 3 : SMALL)))
      )
        continue;
      const cost = blocks.reduce(
        (total, block, i) => total + block.cost + Math.log2(Math.abs(x[i])) / 4,
        spare > 0 ? 0 : 2,
      );
      if (best && best.cost <= cost) continue;
      const formula = sum(blocks.map(({ dim }, i) => product([x[i], dim])));
      best = { formula, cost, basis: this.basis(formula, spare) };
    }
    return best;
  }
}
