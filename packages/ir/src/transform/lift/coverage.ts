import {
  add,
  atomOf,
  constantTerm,
  fromTerms,
  max,
  mod,
  subtract,
  termsOf,
  variable,
  variableName,
} from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate, holds } from "../../dims/evaluate.ts";
import type { Requirement } from "../sized/form.ts";

// The sizes that some exports are evidence for.

/** How far an extrapolated staircase is built. No axis is longer. */
export const FAR = 2 ** 31;
/** How many sizes in a row are tried at each end of a range. */
const STRETCH = 1024;

export const atLeast = (left: Dim, right: Dim): Requirement => ({ left, relation: ">=", right });

export function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

/** Rules out the sizes from `first` to `last`. */
export function outside(size: Dim, first: number, last: number): Requirement[] {
  if (first > last) return [];
  if (first === last) return [{ left: size, relation: "!=", right: first }];
  return [atLeast(max(subtract(first, size), subtract(size, last)), 1)];
}

/** That two formulas be equal; for two staircases, as the stretches on which they are not. */
export function agreement(left: Dim, right: Dim): Requirement[] {
  const difference = subtract(left, right);
  const steps = termsOf(subtract(difference, constantTerm(difference))).map((term) => {
    const atom = atomOf(fromTerms([{ ...term, coefficient: 1 }]));
    const over = atom?.kind === "ge" ? atom.left : 0;
    const at = -constantTerm(over);
    return { name: variableName(add(over, at)), at, rise: term.coefficient };
  });
  const name = steps[0]?.name;
  if (name === undefined || steps.some((step) => step.name !== name))
    return [{ left, relation: "==", right }];
  let [gap, from] = [constantTerm(difference), 0];
  return [...steps.sort((a, b) => a.at - b.at), { at: FAR + 1, rise: 0 }].flatMap(
    ({ at, rise }) => {
      const needs = gap === 0 ? [] : outside(variable(name), from, at - 1);
      [gap, from] = [gap + rise, at];
      return needs;
    },
  );
}

export class Coverage {
  readonly samples: readonly Sizes[];
  readonly names: readonly string[];
  readonly extrapolate: boolean;
  /** What the exports ask of the sizes, whatever is in them. */
  readonly requirements: readonly Requirement[];
  private tried: Sizes[] | undefined;

  constructor(samples: readonly Sizes[], extrapolate: boolean) {
    this.samples = samples;
    this.names = Object.keys(samples[0]);
    this.extrapolate = extrapolate;
    this.requirements = extrapolate ? [] : this.names.flatMap((name) => this.bounds(name));
  }

  sizesOf(name: string): number[] {
    return this.samples.map((sizes) => sizes[name]);
  }

  /** The least and greatest size that a formula must be right for. */
  range(name: string): [number, number] {
    const sizes = this.sizesOf(name);
    return this.extrapolate ? [1, FAR] : [Math.min(...sizes), Math.max(...sizes)];
  }

  /** Sizes at which formulas are compared: both ends of each range, and around the powers of two. */
  get probes(): readonly Sizes[] {
    this.tried ??= this.names.flatMap((name) => {
      const [least, greatest] = this.range(name);
      const sizes = [
        ...Array.from({ length: STRETCH }, (_, i) => [least + i, greatest - i]),
        ...Array.from({ length: 31 }, (_, power) => [-1, 0, 1].map((step) => 2 ** power + step)),
      ].flat();
      return [...new Set(sizes)]
        .filter((size) => size >= least && size <= greatest)
        .map((size, i) => ({ ...this.samples[i % this.samples.length], [name]: size }))
        .filter((probe) => this.requirements.every((need) => holds(need, probe)));
    });
    return this.tried;
  }

  /** A size that is a multiple of something in every export may have been rounded to be one. */
  unrounded(dim: Dim): Requirement[] {
    const isLinear = termsOf(dim).every(
      ({ factors }) => factors.length <= 1 && factors.every(({ kind }) => kind === "variable"),
    );
    if (this.extrapolate || !isLinear) return [];
    const common = this.samples.reduce((all, sizes) => gcd(all, evaluate(dim, sizes) ?? 1), 0);
    const left = common > 1 ? mod(dim, common) : 0;
    return left === 0 ? [] : [{ left, relation: "==", right: 0 }];
  }

  /** The exporter may have branched on any size, remainder or order of sizes that it never met. */
  private bounds(name: string): Requirement[] {
    const [size, sizes] = [variable(name), this.sizesOf(name)];
    const [least, greatest] = this.range(name);
    const spacing = sizes.reduce((common, each) => gcd(common, each - least), 0);
    // Sizes in even steps always share a remainder, so only those that programs ask about count.
    const common = sizes.reduce(gcd);
    const divisor = common * gcd(spacing / common, 8);
    const remainder: Requirement = {
      left: mod(size, divisor),
      relation: "==",
      right: least % divisor,
    };
    const smaller = this.names.filter(
      (other) => other !== name && this.samples.every((each) => each[other] <= each[name]),
    );
    return [
      atLeast(size, least),
      atLeast(greatest, size),
      ...(divisor > 1 ? [remainder] : []),
      ...smaller.map((other) =>
        atLeast(
          size,
          add(variable(other), this.samples.some((each) => each[other] === each[name]) ? 0 : 1),
        ),
      ),
    ];
  }
}
