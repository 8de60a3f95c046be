import type { Span } from "../../core/module.ts";
import {
  add,
  atomOf,
  constantTerm,
  divideExactly,
  floordiv,
  fromAtom,
  fromTerms,
  keyOf,
  multiply,
  negate,
  rebuild,
  same,
  subtract,
  termsOf,
  variable,
  variablesOf,
} from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { ANY, applyWithin, lowerBound, type Range, type Ranges } from "../../dims/ranges.ts";

/**
 * Where an unknown comes from. An equation is solved for the earliest kind in this list, and
 * never for the last three.
 *
 * - `free`: a `?` in a result type that its op does not determine, as after an edit by hand
 * - `argument`: a `?` in the entry function's arguments
 * - `content`: the value of an integer argument
 * - `named`: a dimension that the exporter named
 * - `platform`: the platform index
 * - `runtime`: a value that depends on data
 */
const KINDS = ["free", "argument", "content", "named", "platform", "runtime"] as const;
export type VariableKind = (typeof KINDS)[number];

export interface Variable {
  readonly name: string;
  readonly kind: VariableKind;
  readonly order: number;
  readonly span: Span | undefined;
  range: Range;
  /** The op that set the range's lower and upper end. */
  readonly causes: [Span | undefined, Span | undefined];
}

/** Something that must hold of the sizes. */
export interface Need {
  /** `difference == 0`, `>= 0` or `!= 0`. */
  readonly difference: Dim;
  readonly relation: "==" | ">=" | "!=";
  /** For "one of these pairs is equal", whose difference is the product of theirs. */
  readonly choices?: readonly (readonly [Dim, Dim])[];
  readonly span: Span | undefined;
}

export const PLATFORM = "?p";

/** Names of unknowns start with `?` and their kind's initial, so keys show what a Dim holds. */
export function dependsOnData(dim: Dim): boolean {
  return typeof dim !== "number" && dim.key.includes("?r");
}

export function hasFree(dim: Dim): boolean {
  return typeof dim !== "number" && dim.key.includes("?f");
}

/** Unifies sizes and collects what they must satisfy. Each demand is false if it cannot hold. */
export class Solver {
  readonly variables = new Map<string, Variable>();
  needs: Need[] = [];
  /** `?`s of the arguments that an op forced to one number. */
  readonly pinned: {
    readonly variable: Variable;
    readonly size: number;
    readonly span: Span | undefined;
  }[] = [];
  /** The op that is being examined. */
  span: Span | undefined;
  private readonly bindings = new Map<string, Dim>();
  private simplified = new Map<string, Dim>();
  private readonly seen = new Set<string>();

  readonly ranges: Ranges = (name) => this.variables.get(name)?.range ?? ANY;

  fresh(kind: VariableKind, range: Range = [0, Infinity], span = this.span): Dim {
    const name = kind === "platform" ? PLATFORM : `?${kind[0]}${this.variables.size}`;
    return this.declare(name, kind, range, span);
  }

  named(name: string, span = this.span): Dim {
    return this.declare(name, "named", [0, Infinity], span);
  }

  private declare(name: string, kind: VariableKind, range: Range, span: Span | undefined): Dim {
    if (!this.variables.has(name)) {
      this.variables.set(name, {
        name,
        kind,
        range,
        span,
        order: this.variables.size,
        causes: [span, span],
      });
    }
    return variable(name);
  }

  isBound(name: string): boolean {
    return this.bindings.has(name);
  }

  /** With the solved unknowns put in, and nothing assumed of the others. */
  resolve(dim: Dim): Dim {
    return rebuild(dim, (name) => {
      const bound = this.bindings.get(name);
      if (bound === undefined) return undefined;
      const resolved = this.resolve(bound);
      this.bindings.set(name, resolved);
      return resolved;
    });
  }

  /** As `resolve`, and shortened by what is known of the ranges. */
  simplify(dim: Dim): Dim {
    if (typeof dim === "number") return dim;
    let result = this.simplified.get(dim.key);
    if (result === undefined) {
      result = rebuild(
        this.resolve(dim),
        () => undefined,
        (kind, a, b) => applyWithin(kind, a, b, this.ranges),
      );
      this.simplified.set(dim.key, same(result, dim) ? (result = dim) : result);
    }
    return result;
  }

  proves(a: Dim, atLeast: Dim): boolean {
    return lowerBound(this.simplify(subtract(a, atLeast)), this.ranges) >= 0;
  }

  equal(a: Dim, b: Dim): boolean {
    if (same(a, b)) return true;
    const difference = subtract(this.simplify(a), this.simplify(b));
    if (typeof difference === "number") return difference === 0;
    if (this.proves(difference, 1) || this.proves(-1, difference)) return false;
    const solved = this.solve(difference);
    if (solved === undefined) this.record({ difference, relation: "==", span: this.span });
    return solved ?? true;
  }

  atLeast(a: Dim, b: Dim): boolean {
    if (typeof a === "number" && typeof b === "number") return a >= b;
    const difference = this.simplify(subtract(a, b));
    if (this.proves(difference, 0) || dependsOnData(difference)) return true;
    if (this.proves(-1, difference)) return false;
    if (!this.tighten(difference)) this.record({ difference, relation: ">=", span: this.span });
    return true;
  }

  /** Demands that one of the pairs be equal. */
  either(pairs: readonly (readonly [Dim, Dim])[]): boolean {
    const choices = pairs
      .map(([a, b]) => [this.simplify(a), this.simplify(b)] as const)
      .filter(([a, b]) => !this.proves(a, add(b, 1)) && !this.proves(b, add(a, 1)));
    if (choices.some(([a, b]) => same(a, b))) return true;
    if (choices.length <= 1) return choices.length === 1 && this.equal(...choices[0]);
    const difference = choices.reduce<Dim>((all, [a, b]) => multiply(all, subtract(a, b)), 1);
    this.record({ difference, relation: "==", choices, span: this.span });
    return true;
  }

  /** Demands that a boolean made of comparisons be true. */
  assume(condition: Dim): boolean {
    const claim = this.simplify(condition);
    if (typeof claim === "number") return claim !== 0;
    const [{ coefficient, factors }, ...rest] = claim.terms;
    if (rest.length === 0 && coefficient === 1) {
      return factors.every((atom) => {
        if (atom.kind === "ge") return this.atLeast(atom.left, atom.right);
        return atom.kind === "eq"
          ? this.equal(atom.left, atom.right)
          : this.equal(fromAtom(atom), 1);
      });
    }
    const denied = atomOf(subtract(1, claim));
    if (denied?.kind === "eq")
      this.record({ difference: denied.left, relation: "!=", span: this.span });
    else this.record({ difference: subtract(claim, 1), relation: ">=", span: this.span });
    return true;
  }

  /**
   * Makes `value` the named dimension, if an unknown can be solved for. JAX finds `n` from an
   * axis of `3*n` by dividing, which is undone here.
   */
  identify(value: Dim, named: Dim): boolean {
    const simple = this.simplify(value);
    if (same(simple, named) || this.solve(subtract(simple, named))) return true;
    const offset = constantTerm(simple);
    const quotient = atomOf(subtract(simple, offset));
    if (quotient?.kind !== "floordiv") return false;
    return (
      this.solve(subtract(quotient.left, multiply(quotient.right, subtract(named, offset)))) ===
      true
    );
  }

  /** Tries the open demands again with all that is known. Returns those that cannot hold. */
  settle(): Need[] {
    const broken: Need[] = [];
    for (let known = -1, round = 0; known !== this.bindings.size && round < 32; round++) {
      known = this.bindings.size;
      this.seen.clear();
      for (const need of this.needs.splice(0)) {
        this.span = need.span;
        if (!this.demand(need)) broken.push(need);
      }
    }
    return broken;
  }

  private demand(need: Need): boolean {
    if (need.choices) return this.either(need.choices);
    if (need.relation === "==") return this.equal(need.difference, 0);
    if (need.relation === ">=") return this.atLeast(need.difference, 0);
    const difference = this.simplify(need.difference);
    if (typeof difference !== "number") this.record({ ...need, difference });
    return difference !== 0;
  }

  private record(need: Need): void {
    const key = need.relation + keyOf(need.difference);
    if (this.seen.has(key) || dependsOnData(need.difference)) return;
    this.seen
      .add(key)
      .add(need.relation === ">=" ? key : need.relation + keyOf(negate(need.difference)));
    this.needs.push(need);
  }

  /** Turns `difference >= 0` into a range, if it is about one unknown. */
  private tighten(difference: Dim): boolean {
    const offset = constantTerm(difference);
    const [only, ...others] = termsOf(subtract(difference, offset));
    if (others.length > 0 || only?.factors.length !== 1) return false;
    const {
      coefficient,
      factors: [atom],
    } = only;
    const limit =
      (coefficient > 0 ? Math.ceil(-offset / coefficient) : Math.floor(-offset / coefficient)) + 0;
    if (atom.kind === "floordiv" && typeof atom.right === "number" && atom.right > 0) {
      const { left, right } = atom;
      return this.tighten(
        coefficient > 0 ? subtract(left, limit * right) : subtract((limit + 1) * right - 1, left),
      );
    }
    const unknown = atom.kind === "variable" ? this.variables.get(atom.name) : undefined;
    if (!unknown) return false;
    const [low, high] = unknown.range;
    unknown.range = coefficient > 0 ? [Math.max(low, limit), high] : [low, Math.min(high, limit)];
    unknown.causes[coefficient > 0 ? 0 : 1] = this.span;
    this.simplified = new Map();
    return true;
  }

  /** Solves `difference == 0` for one unknown. Undefined if none can be isolated. */
  private solve(difference: Dim): boolean | undefined {
    const rank = ({ kind }: Variable): number => KINDS.indexOf(kind);
    const lastKind = hasFree(difference)
      ? "free"
      : dependsOnData(difference)
        ? undefined
        : "content";
    const candidates = [...variablesOf(difference)]
      .flatMap((name) => this.variables.get(name) ?? [])
      .filter((unknown) => lastKind && rank(unknown) <= KINDS.indexOf(lastKind))
      .sort((a, b) => rank(a) - rank(b) || b.order - a.order);
    const solutions = candidates.flatMap((unknown) => {
      const { name, kind } = unknown;
      const own = termsOf(difference).filter((t) => t.factors.some((atom) => atom.key === name));
      const factor = divideExactly(fromTerms(own), variable(name));
      const rest = subtract(fromTerms(own), difference);
      if (factor === undefined || variablesOf(rest, variablesOf(factor)).has(name)) return [];
      // The factor might be zero, which only a hand edit's `?` may ignore.
      if (kind !== "free" && typeof factor !== "number") return [];
      const exact = divideExactly(rest, factor);
      if (exact !== undefined) return [{ unknown, value: exact, exact: true }];
      if (kind !== "free" || candidates.length > 1) return [];
      const value =
        termsOf(factor)[0].coefficient < 0
          ? floordiv(negate(rest), negate(factor))
          : floordiv(rest, factor);
      return [{ unknown, value, exact: false }];
    });
    // `c = a + b` reads better than `b = c - a`.
    const best =
      solutions.find(({ value }) => termsOf(value).every((t) => t.coefficient > 0)) ?? solutions[0];
    if (!best) return undefined;
    return this.bind(best.unknown, best.value) && (best.exact || this.equal(difference, 0));
  }

  private bind(unknown: Variable, value: Dim): boolean {
    const {
      name,
      kind,
      range: [low, high],
      causes,
    } = unknown;
    const { span } = this;
    this.bindings.set(name, value);
    this.simplified = new Map();
    if (kind === "argument" && typeof value === "number")
      this.pinned.push({ variable: unknown, size: value, span });
    this.span = causes[0];
    const above = low === -Infinity || this.atLeast(value, low);
    this.span = causes[1];
    const below = high === Infinity || this.atLeast(high, value);
    this.span = span;
    return above && below;
  }
}
