import type { Op } from "../../core/module.ts";
import {
  divideExactly,
  floordiv,
  fromTerms,
  OPERATORS,
  rebuild,
  same,
  subtract,
  termsOf,
  variable,
  variableName,
  variablesOf,
} from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import type { Requirement } from "../sized/form.ts";
import { type Basis, weakest } from "./report.ts";

/** Where a number stands in the module. */
export interface Place {
  /** Undefined for an axis of the entry function's argument. */
  readonly op: Op | undefined;
  /** Short, for flags: `limit0`. */
  readonly role: string;
  /** `the limit of axis 0`. */
  readonly what: string;
  /** A `bound` is a position on an axis. A `setting`, such as a stride, seldom follows the size. */
  readonly kind: "extent" | "bound" | "setting";
}

export interface Solution {
  readonly formula: Dim;
  readonly basis: Basis;
  readonly reason: string;
  readonly text?: string | undefined;
  /** The slot that was settled; the others of its class equal it. */
  readonly by: Slot;
}

/** An integer of the template, with its value in each export. Slots that must be equal form a class. */
export class Slot {
  readonly values: readonly number[];
  readonly place: Place;
  /** What stands for it in a shape rule. */
  readonly dim: Dim;
  parent: Slot | undefined;
  /** These two are kept at the root of a class. */
  settled: Solution | undefined;
  readonly watchers: (() => void)[] = [];

  constructor(values: readonly number[], place: Place, dim: Dim) {
    this.dim = dim;
    this.values = values;
    this.place = place;
  }

  get root(): Slot {
    if (!this.parent) return this;
    let root = this.parent;
    while (root.parent) root = root.parent;
    for (let at: Slot | undefined = this.parent; at && at !== root;) {
      const next: Slot | undefined = at.parent;
      at.parent = root;
      at = next;
    }
    return (this.parent = root);
  }

  get solution(): Solution | undefined {
    return this.root.settled;
  }

  /** Only once everything is solved. */
  get formula(): Dim {
    return (this.solution as Solution).formula;
  }

  equals(other: Slot): boolean {
    return this.values.every((value, k) => value === other.values[k]);
  }

  is(value: number): boolean {
    return this.values.every((own) => own === value);
  }
}

/** What one export suggests for a slot. Unless it is `sure`, the user is asked. */
export interface Guess {
  readonly formula: Dim;
  readonly sure: boolean;
}

interface Rule {
  readonly inputs: readonly Slot[];
  readonly run: (dims: Dim[]) => void;
}

/** A requirement that an op makes of the sizes. */
export interface Need extends Requirement {
  readonly op?: Op | undefined;
  /** The op does not need it; the exports leave open what the op is at the other sizes. */
  readonly isDoubt?: boolean;
}

/** An axis that an op steps over, with bounds or padding that the exporter may have rounded. */
export interface Strided {
  readonly op: Op | undefined;
  readonly extent: Slot;
  readonly stride: number;
  readonly isPadded: boolean;
}

/** A longer equation, as of a concatenation, is solved only for its left side. */
const MAX_TERMS = 17;

/** The `unknown` that makes `difference` 0, if it is linear in that. */
function isolate(difference: Dim, unknown: Dim): Dim | undefined {
  const name = variableName(unknown) ?? "";
  const own = fromTerms(
    termsOf(difference).filter(({ factors }) => factors.some(({ key }) => key === name)),
  );
  const [factor, rest] = [divideExactly(own, unknown), subtract(own, difference)];
  if (!factor || variablesOf(rest, variablesOf(factor)).has(name)) return undefined;
  return divideExactly(rest, factor) ?? floordiv(rest, factor);
}

/** Carries formulas from slot to slot along what the ops require of their shapes. */
export class Solver {
  readonly slots: Slot[] = [];
  readonly needs: Need[] = [];
  readonly strided: Strided[] = [];
  /** In the order in which they became possible. Only a lift from one export takes them. */
  readonly guesses: { readonly slot: Slot; readonly guess: Guess }[] = [];
  onSettled: ((formula: Dim) => void) | undefined;
  private readonly samples: readonly Sizes[];
  private readonly rules: Rule[] = [];
  private readonly ready: Rule[] = [];

  constructor(samples: readonly Sizes[]) {
    this.samples = samples;
  }

  slot(values: readonly number[], place: Place): Slot {
    // Rules tell these two from other numbers, and only a slice's bounds may hide a size in them.
    const [first] = values;
    const isPlain = first === 0 || (first === 1 && !/^(start|limit)/.test(place.role));
    const isFixed = isPlain && values.every((value) => value === first);
    const slot = new Slot(values, place, isFixed ? first : variable(`#${this.slots.length}`));
    this.slots.push(slot);
    return slot;
  }

  /** Does nothing when the values differ, as where an axis of size 1 stretches. */
  join(a: Slot | undefined, b: Slot | undefined): void {
    if (a && b && a.root !== b.root && a.equals(b)) b.root.parent = a.root;
  }

  slotOf(dim: Dim): Slot | undefined {
    return this.named(variableName(dim));
  }

  /** Solves for whichever slot is the last without a formula, and is then a requirement. */
  equate(left: Dim, right: Dim, op: Op | undefined): void {
    const [a, b] = [this.slotOf(left), this.slotOf(right)];
    if (a && b) return this.join(a, b);
    const difference = rebuild(
      subtract(left, right),
      () => undefined,
      // A rule keeps a size from going below 0, which would only hide the terms of it.
      (kind, x, y) => (kind === "max" && y === 0 ? x : OPERATORS[kind](x, y)),
    );
    const slots = this.slotsIn(difference);
    if (!slots || this.samples.some((_, k) => this.at(difference, k) !== 0)) return;
    this.require(difference, "==", 0, op);
    for (const slot of slots.length <= MAX_TERMS ? slots : (this.slotsIn(left) ?? [])) {
      const others = slots.filter((other) => other !== slot);
      this.when(others, () => {
        if (!slot.solution) this.conclude(slot, others, isolate(this.solved(difference), slot.dim));
      });
    }
  }

  require(a: Dim, relation: Need["relation"], b: Dim, op: Op | undefined): void {
    this.when(this.slotsIn(subtract(a, b)) ?? [], () => {
      const [left, right] = [this.solved(a), this.solved(b)];
      if (!same(left, right)) this.needs.push({ left, relation, right, op });
    });
  }

  /** `guess` is asked once `cue` has a formula that varies. */
  suggest(slot: Slot, cue: Slot, guess: (dim: Dim) => Guess | undefined): void {
    if (this.samples.length > 1) return;
    this.when([cue], ([dim]) => {
      const found = typeof dim === "number" || slot.solution ? undefined : guess(dim);
      if (found && this.fits(slot, found.formula)) this.guesses.push({ slot, guess: found });
    });
  }

  private when(inputs: readonly Slot[], run: (dims: Dim[]) => unknown): void {
    this.rules.push({ inputs, run });
  }

  /** Call once, after the last `join` and before the first `settle`. */
  start(): void {
    for (const rule of this.rules) {
      let missing = rule.inputs.length;
      if (missing === 0) this.ready.push(rule);
      for (const input of rule.inputs)
        input.root.watchers.push(() => --missing === 0 && this.ready.push(rule));
    }
  }

  fits(slot: Slot, formula: Dim): boolean {
    return this.samples.every((sizes, k) => evaluate(formula, sizes) === slot.values[k]);
  }

  settle(slot: Slot, formula: Dim, basis: Basis, reason: string, text?: string): void {
    slot.root.settled = { formula, basis, reason, text, by: slot };
    this.onSettled?.(formula);
    for (const watcher of slot.root.watchers) watcher();
  }

  /** Draws every conclusion that needs no choice. */
  propagate(): void {
    for (const { inputs, run } of this.ready) run(inputs.map((slot) => slot.formula));
    this.ready.length = 0;
  }

  private named(name = ""): Slot | undefined {
    return name.startsWith("#") ? this.slots[Number(name.slice(1))] : undefined;
  }

  /** Undefined if it also depends on the data. */
  private slotsIn(dim: Dim): Slot[] | undefined {
    const slots = Array.from(variablesOf(dim), (name) => this.named(name));
    return slots.every((slot) => slot !== undefined) ? slots : undefined;
  }

  private at(dim: Dim, sample: number): Dim {
    return rebuild(dim, (name) => this.named(name)?.values[sample]);
  }

  private solved(dim: Dim): Dim {
    return rebuild(dim, (name) => this.named(name)?.solution?.formula);
  }

  private conclude(target: Slot, inputs: readonly Slot[], formula: Dim | undefined): void {
    if (formula === undefined || !this.fits(target, formula)) return;
    const basis = weakest(inputs.map((slot) => (slot.solution as Solution).basis));
    this.settle(target, formula, basis, "follows from the shapes around it");
  }
}
