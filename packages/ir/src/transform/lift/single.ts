import { InputError } from "@refinery/tensor";
import { type Diagnostic, fail } from "../../core/diagnostic.ts";
import { variable, variablesOf } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import { formatDim, parseDim } from "../../dims/spelling.ts";
import type { Export } from "./exports.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import type { Interview } from "./interview.ts";
import type { Slots } from "./shapes.ts";
import { KEEP } from "./report.ts";
import type { Slot, Solver } from "./slots.ts";

// Follows the axes of one export through its ops, and asks wherever a number could mean two things.

interface Axis {
  readonly slot: Slot;
  readonly argument: number;
  /** `arg0.axis1`. */
  readonly id: string;
  readonly what: string;
}

/** The sizes that an array made inside the model may well have been given. */
function relatives(names: readonly string[]): Dim[] {
  const forms = ["#", "# - 1", "# + 1", "2*#", "3*#", "#*#", "# - 2"];
  return forms.flatMap((form) => names.map((name) => parseDim(form.replaceAll("#", name))));
}

class Follower {
  readonly notes: Diagnostic[] = [];
  private readonly source: Export;
  private readonly solver: Solver;
  private readonly interview: Interview;
  private readonly axes: readonly Axis[];

  constructor(source: Export, solver: Solver, slots: Slots, interview: Interview) {
    this.source = source;
    this.solver = solver;
    this.interview = interview;
    this.axes = slots.arguments.flatMap((shape, argument) =>
      shape.map((slot, axis) => ({
        slot,
        argument,
        id: `arg${argument}.axis${axis}`,
        what: `axis ${axis} of ${source.analysis.arguments[argument].name}`,
      })),
    );
  }

  private settle(slot: Slot, id: string, answer: string, reason: string): void {
    const formula = answer === KEEP ? slot.values[0] : parseDim(answer);
    if (!this.solver.fits(slot, formula)) {
      const value = evaluate(formula, this.source.sizes) ?? "not a formula of the dimensions";
      throw new InputError(`${id} is ${slot.values[0]} in this export, but ${answer} is ${value}.`);
    }
    this.solver.settle(slot, formula, "chosen", reason);
  }

  /** Until the user answers, the suggestion stands in, so that all questions come at once. */
  ask(slot: Slot, suggestion: Dim): void {
    const axis = this.axes.find((each) => each.slot.root === slot.root);
    const { op, role, what } = slot.place;
    const suggested = typeof suggestion === "number" ? KEEP : formatDim(suggestion);
    const { id, answer } = this.interview.ask({
      id: axis?.id ?? `L${this.source.line(op?.span)}.${role}`,
      span: axis ? this.source.analysis.arguments[axis.argument].span : op?.span,
      what: axis?.what ?? what,
      value: String(slot.values[0]),
      suggestion: suggested,
    });
    this.settle(slot, id, answer ?? suggested, "is your choice");
  }

  /** Finds the argument axes that are the dimensions. */
  seed(sizes: Sizes): void {
    for (const { slot, id } of this.axes) {
      const answer = this.interview.given(id);
      if (answer !== undefined && !slot.solution) this.settle(slot, id, answer, "is your choice");
    }
    for (const [name, size] of Object.entries(sizes)) {
      const groups = new Map<Slot, Axis[]>();
      for (const axis of this.axes.filter(({ slot }) => slot.is(size)))
        groups.set(axis.slot.root, [...(groups.get(axis.slot.root) ?? []), axis]);
      const isOwn = ([{ slot }]: Axis[]) => slot.solution && formatDim(slot.formula) === name;
      const reach = (group: Axis[]) => new Set(group.map(({ argument }) => argument)).size;
      const open = [...groups.values()].filter(([{ slot }]) => !slot.solution);
      open.sort((a, b) => reach(b) - reach(a));
      let own = [...groups.values()].find(isOwn);
      const isShared = Object.values(sizes).filter((other) => other === size).length > 1;
      if (!own && !isShared && open.length > 0 && reach(open[0]) > reach(open[1] ?? [])) {
        own = open.shift() as Axis[];
        this.solver.settle(own[0].slot, variable(name), "proved", "is the size that you gave");
      }
      if (!own && open.length === 0) this.seedMultiple(name, size);
      for (const group of open) {
        const isBeside = own?.some(({ argument }) =>
          group.some((axis) => axis.argument === argument),
        );
        if (own && isBeside && !isShared) this.keepBeside(own[0], group[0], name);
        else if (!own || !isShared) this.ask(group[0].slot, variable(name));
        if (!own && isOwn(group)) own = group;
      }
    }
  }

  private keepBeside(own: Axis, other: Axis, name: string): void {
    const [size] = other.slot.values;
    this.solver.settle(other.slot, size, "proved", "");
    const message = `${name} is ${own.what}. No op ties ${other.what} to it, so that stays ${size}. To free it too, set ${other.id}=${name}.`;
    const { span } = this.source.analysis.arguments[other.argument];
    this.notes.push({ code: "lift-axis", severity: "note", message, span });
  }

  /** A state vector may hold 3*n numbers, with no argument of size n. */
  private seedMultiple(name: string, size: number): void {
    if (this.axes.some(({ slot }) => slot.solution && variablesOf(slot.formula).has(name))) return;
    const multiple = this.axes.find(
      ({ slot }) => !slot.solution && slot.values[0] > size && slot.values[0] % size === 0,
    );
    if (multiple)
      return this.ask(multiple.slot, parseDim(`${multiple.slot.values[0] / size}*${name}`));
    const shapes = this.source.analysis.arguments.map(
      (port) => `${port.name} [${port.shape.map(formatDim).join(", ")}]`,
    );
    fail(
      "lift-sizes",
      `No argument has an axis of size ${size} for ${name}. The arguments are ${shapes.join(", ")}.`,
    );
  }

  /** Draws every conclusion, taking the sure guesses before it asks about another. */
  follow(): void {
    const { solver } = this;
    const unsure: typeof solver.guesses = [];
    for (;;) {
      solver.propagate();
      const next = solver.guesses.shift();
      if (next && !next.guess.sure) unsure.push(next);
      const { slot, guess } = next ?? unsure.shift() ?? {};
      if (!slot || !guess) return;
      if (slot.solution || (next && !guess.sure)) continue;
      if (guess.sure)
        solver.settle(slot, guess.formula, "proved", "follows from the shapes around it");
      else this.ask(slot, guess.formula);
    }
  }
}

export function solveSingle(
  source: Export,
  solver: Solver,
  slots: Slots,
  fitter: IntegerFitter,
  interview: Interview,
): Diagnostic[] {
  const follower = new Follower(source, solver, slots, interview);
  const keep = (slot: Slot) => solver.settle(slot, slot.values[0], "proved", "");
  follower.seed(source.sizes);
  const extents = new Set(
    solver.slots.flatMap((slot) => (slot.place.kind === "extent" ? [slot.root] : [])),
  );
  for (const slot of solver.slots) {
    const isStep = /^(stride|interior|window)/.test(slot.place.role);
    if (!isStep || slot.solution || extents.has(slot.root)) continue;
    if (slot.values[0] > 2) follower.ask(slot, slot.values[0]);
    else keep(slot);
  }
  follower.follow();
  const consumed = new Set(slots.consumed.map((slot) => slot.root));
  const suspects = relatives(Object.keys(source.sizes));
  for (const slot of slots.ordered) {
    if (slot.solution) continue;
    // An argument's axis that nothing reached stays as it is, which limits the model but cannot falsify it.
    const isFree = slot.place.op && consumed.has(slot.root) && slot.values[0] > 1;
    const isMadeUp = slot.values[0] > 3 && slot.place.op?.name !== "stablehlo.constant";
    const suspect = isFree
      ? (suspects.find((dim) => solver.fits(slot, dim)) ?? (isMadeUp ? slot.values[0] : undefined))
      : undefined;
    if (suspect === undefined) keep(slot);
    else follower.ask(slot, suspect);
    follower.follow();
  }
  for (const slot of solver.slots) fitter.learn(slot.formula);
  return follower.notes;
}
