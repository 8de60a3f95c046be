import {
  add,
  eq,
  floordiv,
  ge,
  min,
  mod,
  multiply,
  negate,
  sum,
  variable,
} from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import type { Requirement } from "../sized/form.ts";
import { atLeast, type Coverage, gcd, outside } from "./coverage.ts";

// What integer formulas are made of: the functions of a size that real programs compute.

export interface Block {
  readonly at: (sizes: Sizes) => number;
  /** Made on demand, since few of the many blocks are ever written. */
  readonly dim: () => Dim;
  readonly cost: number;
  /** How many numbers were free in picking it. */
  readonly choices: number;
  /** For a stepwise block. Those of one family differ only in how they round. */
  readonly family?: string;
  /** For a quotient. Times this, it rounds to a multiple. */
  readonly divisor?: number;
  /** For a staircase, whose Dim is unreadable. */
  readonly text?: string;
  /** Where its Dim is what the exporter computes. */
  readonly needs?: () => Requirement[];
}

const range = (length: number) => Array.from({ length }, (_, i) => i);
const DIVISORS = [...range(15).map((i) => i + 2), 20, 24, 25, 30, 32, 40, 50, 64, 100, 128];
const RARE_DIVISORS = [36, 48, 60, 96, 120, 200, 250, 256, 500, 512, 1000, 1024];
const DENOMINATORS = [3, 4, 5, 8, 10, 20, 25, 40, 50, 100];
const MAX_STEPS = 400;
const MAX_EXCEPTIONS = 24;

/** Powers of two and of ten are the usual ones. */
const divisorCost = (q: number) =>
  Math.log2(q) / (Math.log2(q) % 1 === 0 || Math.log10(q) % 1 === 0 ? 4 : 2);

export function plain(dim: Dim, cost: number, choices = 0): Block {
  return { at: (sizes) => evaluate(dim, sizes) ?? NaN, dim: () => dim, cost, choices };
}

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
      if (first !== second)
        return [...both, ...[0, 1].map((up) => floordiv(add(multiply(a, b), up), 2))];
      return [...both, ...pairs, ...pairs.map((dim) => floordiv(dim, 2))];
    }),
  );
}

function roundHalfEven(x: number): number {
  return x % 1 === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

/**
 * In floats `int(0.7 * 90)` is 62, where `7 * 90 // 10` is 63. Unless an export tells which was
 * meant, the sizes at which they differ are left out.
 */
function whereFloatsAgree(
  coverage: Coverage,
  name: string,
  exact: (size: number) => number,
  inFloats: (size: number) => number,
  tie: Dim,
): Requirement[] {
  const [size, sizes] = [variable(name), coverage.sizesOf(name)];
  if (sizes.some((each) => exact(each) !== inFloats(each))) return [];
  const [least, greatest] = coverage.range(name);
  const odd: number[] = [];
  for (let n = least; n <= Math.min(greatest, least + 1e5) && odd.length <= MAX_EXCEPTIONS; n++)
    if (exact(n) !== inFloats(n)) odd.push(n);
  if (odd.length <= MAX_EXCEPTIONS) return odd.flatMap((n) => outside(size, n, n));
  const tested = sizes.filter((each) => evaluate(tie, { [name]: each }) === 0);
  return [atLeast(sum([tie, ...tested.map((each) => eq(size, each))]), 1)];
}

/** `p*n/q` of n and its neighbours, rounded down, up and to the nearest. */
function fractions(coverage: Coverage, name: string, p: number, q: number): Block[] {
  const cost = 2 + (p > 1 ? 1 + Math.log2(q) / 2.5 : divisorCost(q));
  return [0, -1, 1].flatMap((shift) => {
    const top = () => multiply(p, add(variable(name), shift));
    const ways: [(x: number) => number, () => Dim, number][] = [
      [Math.floor, () => floordiv(top(), q), 0],
      [Math.ceil, () => floordiv(add(top(), q - 1), q), 0.4],
      [Math.round, () => floordiv(add(top(), q >> 1), q), 0.7],
      [
        roundHalfEven,
        () => floordiv(sum([top(), (q - 1) >> 1, q % 2 ? 0 : mod(floordiv(top(), q), 2)]), q),
        0.8,
      ],
    ];
    return ways.map(([round, dim, more]): Block => {
      const exact = (size: number) => round((p * (size + shift)) / q);
      const inFloats = (size: number) => round((p / q) * (size + shift));
      const tie = () => mod(add(top(), more > 0.5 ? q >> 1 : 0), q);
      return {
        at: (sizes) => exact(sizes[name]),
        dim,
        cost: cost + more + Math.abs(shift) / 2,
        choices: 1,
        family: `${name} ${p}/${q}${round === roundHalfEven ? " to even" : ""}`,
        divisor: p === 1 ? q : 1,
        needs: () => (1000 % q ? [] : whereFloatsAgree(coverage, name, exact, inFloats, tie())),
      };
    });
  });
}

/** A count of windows can have any shift. */
function quotients(name: string, q: number): Block[] {
  const [cost, family] = [2 + divisorCost(q), `${name} 1/${q}`];
  const shifts = DIVISORS.includes(q) ? range(q) : [0, q - 1];
  return shifts.map((shift) => ({
    at: (sizes) => Math.floor((sizes[name] + shift) / q),
    dim: () => floordiv(add(variable(name), shift), q),
    cost: cost + 1.2,
    choices: 1,
    family,
    divisor: q,
  }));
}

function remainders(name: string, q: number): Block[] {
  const size = variable(name);
  const rests = [size, negate(size), add(size, 1), add(size, -1)].map((dim) => mod(dim, q));
  return [...rests, ...(q > 2 ? [min(rests[0], 1)] : [])].map((dim, i) => ({
    ...plain(dim, 2.2 + divisorCost(q) + i / 4, 1),
    family: `${name} % ${q}`,
  }));
}

/** Each end's half of what fills an axis up to a multiple of the stride, as `SAME` padding does. */
function halfFills(name: string, stride: number): Block[] {
  const fill = mod(negate(variable(name)), stride);
  return [0, 1].map((more) => ({
    ...plain(floordiv(add(fill, more), 2), 3, 1),
    family: `${name} % ${stride}`,
  }));
}

export function divisions(coverage: Coverage, name: string): Block[] {
  const all = [...DIVISORS, ...RARE_DIVISORS];
  return [
    ...all.flatMap((q) => [...fractions(coverage, name, 1, q), ...quotients(name, q)]),
    ...all.flatMap((q) => remainders(name, q)),
    ...[3, 4, 5, 8].flatMap((stride) => halfFills(name, stride)),
    ...DENOMINATORS.flatMap((q) =>
      range(q).flatMap((p) => (p > 1 && gcd(p, q) === 1 ? fractions(coverage, name, p, q) : [])),
    ),
  ];
}

/**
 * Fractions of a real FFT's highest frequency, `n // 2`, or of its count of frequencies. The 2/3 rule
 * taken so differs from `n/3` at only one size in six.
 */
export function ofHalves(name: string): Block[] {
  const ratios = [3, 4, 5].flatMap((q) =>
    range(q).flatMap((p) => (p > 0 && gcd(p, q) === 1 ? [[p, q]] : [])),
  );
  return ratios.flatMap(([p, q]) =>
    [0, 1].flatMap((more) =>
      [0, q - 1].map((up): Block => {
        const half = add(floordiv(variable(name), 2), more);
        const common = gcd(p, 2);
        return {
          ...plain(floordiv(add(multiply(p, half), up), q), 4.2 + more / 2 + (up > 0 ? 0.4 : 0), 1),
          family: `${name} ${p / common}/${(2 * q) / common}`,
          divisor: 1,
        };
      }),
    ),
  );
}

/** A rising function of `size` as a sum of steps, which the size algebra and upstream can fold. */
export function staircase(
  size: Dim,
  [least, greatest]: readonly [number, number],
  rising: (size: number) => number,
): { dim: Dim; needs: Requirement[] } {
  const terms: Dim[] = [rising(least)];
  for (let from = least; rising(from) < rising(greatest);) {
    let [low, high] = [from, greatest];
    while (low + 1 < high) {
      const middle = Math.floor((low + high) / 2);
      if (rising(middle) > rising(from)) high = middle;
      else low = middle;
    }
    if (terms.length > MAX_STEPS) return { dim: sum(terms), needs: [atLeast(low, size)] };
    terms.push(multiply(rising(high) - rising(from), ge(size, high)));
    from = high;
  }
  return { dim: sum(terms), needs: [] };
}

const SMOOTH: readonly [name: string, apply: (x: number) => number, cost: number][] = [
  ["log2(#)", Math.log2, 3],
  ["sqrt(#)", Math.sqrt, 3.2],
  ["log10(#)", Math.log10, 4],
  ["log(#)", Math.log, 4],
  ["(#)^(1/3)", Math.cbrt, 4.2],
  ["2*(#)^(1/3)", (x) => 2 * Math.cbrt(x), 4.8],
];
const ROUNDINGS = { floor: Math.floor, ceil: Math.ceil, round: Math.round };

/** Logarithms and roots made whole, and the powers of two around a size. */
export function staircases(coverage: Coverage, name: string): Block[] {
  const block = (
    text: string,
    family: string,
    cost: number,
    rising: (n: number) => number,
  ): Block => {
    const built = () => staircase(variable(name), coverage.range(name), rising);
    const [dim, needs] = [() => built().dim, () => built().needs];
    return { at: (sizes) => rising(sizes[name]), dim, needs, cost, choices: 1, family, text };
  };
  return SMOOTH.flatMap(([spelling, apply, base]) =>
    Object.entries(ROUNDINGS).flatMap(([rounding, round], i) =>
      ["", " + 1", " - 1"].flatMap((words, k) => {
        const whole = (n: number) => round(apply(Math.max(n + [0, 1, -1][k], 1)));
        const text = `${rounding}(${spelling.replace("#", name + words)})`;
        const cost = base + (i * i + k) / 4;
        const own = block(text, name + spelling, cost, whole);
        if (apply !== Math.log2 || round === Math.round) return [own];
        return [own, block(`2^${text}`, `2^${name}`, cost + 0.5, (n) => 2 ** whole(n))];
      }),
    ),
  );
}
