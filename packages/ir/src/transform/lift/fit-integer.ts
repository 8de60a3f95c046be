import {
  add,
  floordiv,
  ge,
  max,
  min,
  multiply,
  same,
  sum,
  termsOf,
  variable,
} from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { evaluate, holds } from "../../dims/evaluate.ts";
import { formatDim } from "../../dims/spelling.ts";
import type { Requirement } from "../sized/form.ts";
import {
  type Block,
  divisions,
  monomials,
  ofHalves,
  plain,
  shiftedProducts,
  staircases,
} from "./blocks.ts";
import { agreement, type Coverage, outside } from "./coverage.ts";
import { solveLinear } from "./linear.ts";
import type { Fit } from "./report.ts";

export interface IntegerFit extends Fit<Dim> {
  readonly cost: number;
  readonly isStepwise: boolean;
}

/** A formula that gives the right value in every export. */
interface Candidate extends Omit<Block, "choices"> {
  /** How many exports were not needed to find it. */
  readonly spare: number;
}

/** With no export to spare any numbers fit, so only small ones are believed. */
const SMALL = 12;
/** A formula that costs this much more than the simplest is still as likely to be the true one. */
const MARGIN = 3;
/** Of `n`, `n - 1` and `n // 2`: all that one export on the slope of a `min` or `max` can show. */
const OBVIOUS = 2.5;
/** Of a formula that many programs have, such as `ceil(n / 10)` or whether 4 divides n. */
const LIKELY = 4.6;
const ONE = plain(1, 0.5);

/** Programs round to a multiple, and trim both ends; other multiples of a quotient fit by chance. */
function factorCost({ divisor }: Block, factor: number): number {
  if (factor === divisor && factor > 1) return 0.5;
  const isUsual = divisor === undefined || factor === 1;
  return (
    Math.log2(factor) / 4 + (isUsual ? 0 : factor === 2 && divisor > 1 && divisor <= 10 ? 1 : 4)
  );
}

/**
 * The dearest stepwise formula that these values are evidence for. There are so many that one fits
 * almost any few small numbers, whatever made them.
 */
function affordable(values: readonly number[]): number {
  const span = Math.max(...values) - Math.min(...values);
  return 3.5 + (Math.log2(span + 1) * (new Set(values).size - 1)) / 12;
}

const isRound = (number: number) =>
  Number(number.toPrecision(2)) === number || Math.log2(number) % 1 === 0;

function combined(blocks: readonly Block[], x: readonly number[], spare: number): Candidate {
  // Rounding to a multiple and then adding much is rare, and mimics rounding to a larger one.
  const isMultiple = blocks.some(({ divisor, family }, i) =>
    divisor ? Math.abs(x[i]) > 1 : i > 0 && family?.includes("%"),
  );
  const term = (block: Block, i: number) => multiply(x[i], block.dim());
  const words = blocks.map((block, i) =>
    block.text ? `${x[i] === 1 ? "" : `${x[i]}*`}${block.text}` : undefined,
  );
  return {
    at: (sizes) => blocks.reduce((total, block, i) => total + x[i] * block.at(sizes), 0),
    dim: () => sum(blocks.map(term)),
    needs: () => blocks.flatMap((block) => block.needs?.() ?? []),
    cost: blocks.reduce(
      (total, block, i) => total + block.cost + factorCost(block, Math.abs(x[i])),
      (spare > 0 ? 0 : 2) + (isMultiple && Math.abs(x[blocks.indexOf(ONE)]) >= 8 ? 2.5 : 0),
    ),
    spare,
    family: blocks.find(({ family }) => family)?.family,
    text: words.some(Boolean)
      ? words
          .map((word, i) => word ?? formatDim(term(blocks[i], i)))
          .join(" + ")
          .replaceAll("+ -", "- ")
      : undefined,
  };
}

/**
 * Finds the simplest integer formula that takes the given value in each export. Where another that
 * is about as simple does so too, the fit holds only for the sizes at which the two agree.
 */
export class IntegerFitter {
  readonly coverage: Coverage;
  /** Sizes that the module is known to have, by their values. A number is most likely one of them. */
  readonly known = new Map<string, Dim>();
  private readonly polynomials: (readonly Block[])[];
  private stepwise: (readonly Block[])[] | undefined;
  private readonly columns = new Map<Block, number[]>();
  private readonly found = new Map<string, Candidate[]>();
  private readonly fits = new Map<string, IntegerFit | undefined>();

  constructor(coverage: Coverage) {
    this.coverage = coverage;
    const { names } = coverage;
    const powers = [1, 2, 3].map((degree) =>
      monomials(names, degree).map((dim) => plain(dim, degree)),
    );
    const near = names.flatMap((name) => [-1, 1].map((k) => plain(add(variable(name), k), 1.6, 1)));
    const products = shiftedProducts(names).map((dim) => plain(dim, 3, 1));
    const low = [...powers[0], ...powers[1]];
    const pairs = low.flatMap((first, i) => low.slice(i + 1).map((second) => [first, second]));
    const singles = [...powers.flat(), ...products].map((block) => [block]);
    this.polynomials = [
      ...[...singles, ...pairs].flatMap((blocks) => [blocks, [...blocks, ONE]]),
      ...near.map((block) => [block]),
    ];
  }

  learn(dim: Dim): void {
    const key = typeof dim === "number" ? undefined : this.valuesOf(dim).join();
    if (key === undefined || this.known.has(key)) return;
    this.known.set(key, dim);
    this.fits.delete(key);
  }

  valuesOf(dim: Dim): number[] {
    return this.coverage.samples.map((sizes) => evaluate(dim, sizes) ?? NaN);
  }

  fit(values: readonly number[]): IntegerFit | undefined {
    if (values.every((value) => value === values[0]))
      return { formula: values[0], basis: "proved", cost: 0, isStepwise: false };
    const key = values.join();
    if (!this.fits.has(key)) this.fits.set(key, this.choose(values, this.known.get(key)));
    return this.fits.get(key);
  }

  private choose(values: readonly number[], known: Dim | undefined): IntegerFit | undefined {
    const { samples, extrapolate } = this.coverage;
    const key = values.join();
    if (!this.found.has(key)) this.found.set(key, this.search(values));
    const all = this.found.get(key) ?? [];
    const best = all.slice(0, 1).find(({ family, cost }) => !family || cost <= affordable(values));
    const isTwoValued = new Set(values).size === 2;
    // A small jump between two values shows that there is a step, and not where it is.
    const isBareStep =
      isTwoValued &&
      (!best ||
        (best.family !== undefined && Math.max(...values) - Math.min(...values) < 16) ||
        best.text !== undefined);
    if (isBareStep && known === undefined && !(best && extrapolate) && !this.alternates(values))
      return this.plateaus(values, all);
    const formula = known ?? best?.dim();
    if (formula === undefined) return undefined;
    const rivals = all.filter(
      ({ cost, family }) =>
        best && cost <= best.cost + MARGIN && (!extrapolate || (family && family === best.family)),
    );
    const needs = [...(best?.needs?.() ?? []), ...this.against(formula, rivals)];
    if (!needs.every((need) => samples.every((sizes) => holds(need, sizes)))) return undefined;
    const isStepwise = termsOf(formula).some(({ factors }) =>
      factors.some(({ kind }) => kind !== "variable"),
    );
    const isConfirmed =
      ((best?.spare ?? 0) > 0 || (known !== undefined && samples.length > 2)) &&
      needs.length === 0 &&
      !(isTwoValued && isStepwise);
    return {
      formula,
      basis: isConfirmed ? "confirmed" : "fitted",
      needs,
      text: best?.text,
      cost: best?.cost ?? 0,
      isStepwise,
    };
  }

  /** The fewest requirements that leave only sizes at which no rival differs. */
  private against(formula: Dim, rivals: readonly Candidate[]): Requirement[] {
    if (rivals.every((rival) => same(formula, rival.dim()))) return [];
    let open = this.coverage.probes.map((sizes) => ({ sizes, value: evaluate(formula, sizes) }));
    const agreeing = (rival: Candidate) =>
      open.filter(({ sizes, value }) => rival.at(sizes) === value);
    const counts = new Map(rivals.map((rival) => [rival, agreeing(rival).length]));
    const count = (rival: Candidate) => counts.get(rival) ?? 0;
    return rivals
      .toSorted((a, b) => count(a) - count(b))
      .flatMap((rival) => {
        const before = open.length;
        open = agreeing(rival);
        return open.length < before ? agreement(formula, rival.dim()) : [];
      });
  }

  /** The values, in the order of each dimension's size. */
  private inOrder(values: readonly number[], name: string): { size: number; value: number }[] {
    const sizes = this.coverage.sizesOf(name);
    return values.map((value, k) => ({ size: sizes[k], value })).sort((a, b) => a.size - b.size);
  }

  private alternates(values: readonly number[]): boolean {
    return this.coverage.names.every(
      (name) =>
        this.inOrder(values, name).filter(
          ({ value }, k, all) => k > 0 && value !== all[k - 1].value,
        ).length > 1,
    );
  }

  /** One value up to some export and another from the next, with the sizes between left out. */
  private plateaus(values: readonly number[], all: readonly Candidate[]): IntegerFit | undefined {
    const [name, ...others] = this.coverage.names;
    if (others.length > 0 || values.length < 3) return undefined;
    const points = this.inOrder(values, name);
    const step = points.findIndex(({ value }) => value !== points[0].value);
    const [below, above] = [points[step - 1], points[step]];
    const size = variable(name);
    const formula = add(below.value, multiply(above.value - below.value, ge(size, above.size)));
    const periodic = all.filter(({ family, cost }) => family?.includes("%") && cost <= LIKELY);
    return {
      formula,
      basis: "fitted",
      needs: [...outside(size, below.size + 1, above.size - 1), ...this.against(formula, periodic)],
      text: `if(${name} < ${above.size}, ${below.value}, ${above.value})`,
      cost: Infinity,
      isStepwise: true,
    };
  }

  /** All that fit, the simplest first. */
  private search(values: readonly number[]): Candidate[] {
    const byCost = (a: Candidate, b: Candidate) => a.cost - b.cost;
    const rows = values.map((_, k) => k);
    const smooth = this.solve(this.polynomials, values, rows).sort(byCost);
    if (smooth[0]?.spare > 0) return smooth.filter(({ spare }) => spare > 0);
    this.stepwise ??= this.coverage.names.flatMap((name) => {
      const wholes = this.coverage.names.map((each) => plain(variable(each), 1));
      return [...divisions(this.coverage, name), ...staircases(this.coverage, name)].flatMap(
        (block) =>
          [[block], ...(block.cost <= 5 ? wholes.map((whole) => [whole, block]) : [])].flatMap(
            (blocks) => [blocks, [...blocks, ONE]],
          ),
      );
    });
    const all = [...this.polynomials, ...this.stepwise];
    const halves = this.coverage.names
      .filter((name) => this.known.has(this.valuesOf(add(floordiv(variable(name), 2), 1)).join()))
      .flatMap(ofHalves)
      .flatMap((block) => [[block], [block, ONE]]);
    const whole = [...smooth, ...this.solve([...this.stepwise, ...halves], values, rows)];
    const least = whole.reduce((cheapest, { cost }) => Math.min(cheapest, cost), Infinity);
    return [
      ...whole,
      ...this.clamped(all, values, "min", least),
      ...this.clamped(all, values, "max", least),
      ...this.extremes(values),
    ].sort(byCost);
  }

  /** `min(n, m)` and `max(n, m)`. */
  private extremes(values: readonly number[]): Candidate[] {
    const sizes = this.coverage.names.map(variable);
    const pairs = sizes.flatMap((a, i) =>
      sizes.slice(i + 1).flatMap((b) => [min(a, b), max(a, b)]),
    );
    const sums = pairs.map((dim) => plain(dim, 2)).flatMap((block) => [[block], [block, ONE]]);
    return this.solve(sums, values, [...values.keys()]);
  }

  /** `min(f, c)` or `max(f, c)`, where c is the extreme value and f explains the others. */
  private clamped(
    sums: readonly (readonly Block[])[],
    values: readonly number[],
    kind: "min" | "max",
    unclampedCost: number,
  ): Candidate[] {
    const limit = kind === "min" ? Math.max(...values) : Math.min(...values);
    const rows = values.flatMap((value, k) => (value === limit ? [] : [k]));
    // A limit that only one export reaches would excuse any formula from that export.
    const isSeenOnce = rows.length === values.length - 1;
    if (values.length < 3 || (isSeenOnce && (!isRound(limit) || unclampedCost <= LIKELY)))
      return [];
    const usable = sums.filter(([block, more]) =>
      rows.length === 1
        ? !more && block.cost <= OBVIOUS
        : !isSeenOnce || block.cost <= OBVIOUS || rows.length > 3,
    );
    return this.solve(usable, values, rows, true)
      .filter(({ at }) => this.coverage.samples.some((sizes, k) => at(sizes) !== values[k]))
      .map((inner): Candidate => ({
        ...inner,
        spare: isSeenOnce ? 0 : inner.spare,
        at: (sizes) => Math[kind](inner.at(sizes), limit),
        dim: () => (kind === "min" ? min : max)(inner.dim(), limit),
        cost: inner.cost + (isSeenOnce ? 1.5 : 1),
        family: inner.family && `${kind} ${inner.family}`,
        text: inner.text && `${kind}(${inner.text}, ${limit})`,
      }))
      .filter(({ at }) => this.coverage.samples.every((sizes, k) => at(sizes) === values[k]));
  }

  private column(block: Block): number[] {
    let column = this.columns.get(block);
    if (!column) this.columns.set(block, (column = this.coverage.samples.map(block.at)));
    return column;
  }

  /** The sums of blocks whose whole multiples give the values of the exports `rows`. */
  private solve(
    sums: readonly (readonly Block[])[],
    values: readonly number[],
    rows: readonly number[],
    isClamped = false,
  ): Candidate[] {
    const wanted = rows.map((k) => values[k]);
    return sums.flatMap((blocks) => {
      const columns = blocks.map((block) => rows.map((k) => this.column(block)[k]));
      const x = solveLinear(columns, wanted)?.map((entry) => Math.round(entry) + 0);
      const gives = (value: number, k: number) =>
        x?.reduce((total, entry, i) => total + entry * columns[i][k], 0) === value;
      if (!x?.every((entry) => entry !== 0 && Number.isSafeInteger(entry)) || !wanted.every(gives))
        return [];
      const choices = blocks.reduce((total, block) => total + block.choices, 0);
      // Picking among a few blocks with no factor on them uses up less than a whole export.
      const free =
        choices > 0 ? x.filter((entry) => Math.abs(entry) !== 1).length + choices : x.length;
      // On the slope of `max(n - 40, 0)`, two exports are enough to show that it is n and no multiple.
      const isShift = isClamped && choices === 0 && Math.abs(x[0]) === 1 && blocks[1] === ONE;
      const spare = rows.length - (isShift ? 1 : Math.max(free, x.length));
      const isSmall = x.every((entry) => Math.abs(entry) <= (choices > 0 ? 3 : SMALL));
      return spare > 0 || (spare === 0 && isSmall) ? [combined(blocks, x, spare)] : [];
    });
  }
}
