import { InputError, quoted } from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { type Diagnostic, fail } from "../../core/diagnostic.ts";
import type { Module } from "../../core/module.ts";
import { formatDim, isDimensionName } from "../../dims/spelling.ts";
import { withArgumentNames } from "../sized/names.ts";
import { writeSized } from "../sized/write.ts";
import { align } from "./align.ts";
import { Constants } from "./constants.ts";
import { type LiftSource, prepare } from "./exports.ts";
import { IntegerFitter } from "./fit-integer.ts";
import { type Answers, Interview } from "./interview.ts";
import { relate, type Slots } from "./relations.ts";
import type { Edit, Question } from "./report.ts";
import { requirementsOf } from "./requirements.ts";
import { rewrite } from "./rewrite.ts";
import { solveSeveral, strideWarnings } from "./several.ts";
import { solveSingle } from "./single.ts";
import { type Slot, Solver } from "./slots.ts";

export interface Lifted {
  /** Undefined while a question has no answer. Not yet checked: see `checkLift`. */
  readonly module: Module | undefined;
  readonly edits: readonly Edit[];
  readonly questions: readonly Question[];
  /** Their spans, like all here, point into the first export. */
  readonly notes: readonly Diagnostic[];
}

/** The search for formulas grows with the cube of this. */
const MAX_DIMENSIONS = 6;

function checkSources(sources: readonly LiftSource[]): void {
  const names = Object.keys(sources[0].sizes);
  if (names.length === 0 || names.length > MAX_DIMENSIONS)
    throw new InputError(
      `Name from 1 to ${MAX_DIMENSIONS} dimensions, with their size in each export.`,
    );
  const seen = new Map<string, string>();
  for (const name of names) {
    if (!isDimensionName(name) || /^(keep|pi|i\d+)$/.test(name))
      throw new InputError(`A dimension cannot be called ${quoted(name)}. Use a name such as n.`);
    const sizes = sources.map((source) => source.sizes[name]);
    if (!sizes.every((size) => Number.isSafeInteger(size) && size >= 1))
      throw new InputError(`${name} needs a size of 1 or more for each export.`);
    if (sources.length === 1 && sizes[0] === 1)
      throw new InputError(
        `An axis of size 1 cannot be followed, since exporters drop and stretch it. Export at a larger ${name}, or add a batch axis.`,
      );
    if (sources.length === 1) continue;
    if (new Set(sizes).size === 1)
      throw new InputError(
        `${name} is ${sizes[0]} in every export. Export at another ${name} too, or leave it out.`,
      );
    if (seen.has(sizes.join()))
      throw new InputError(
        `${seen.get(sizes.join())} and ${name} are equal in every export, so they cannot be told apart. Add an export in which they differ.`,
      );
    seen.set(sizes.join(), name);
  }
  const keys = sources.map(({ sizes }) => names.map((name) => sizes[name]).join());
  const twin = keys.findIndex((key, k) => keys.indexOf(key) < k);
  if (twin >= 0)
    throw new InputError(
      `${sources[twin].name} has the same sizes as an earlier export. Leave it out.`,
    );
}

/** The numbers that stand in the text: the arguments' axes, the attributes, and the sizes that an op makes up. */
function slotEdits(slots: Slots, { arguments: ports }: Analysis): Edit[] {
  const edit = (slot: Slot, what = slot.place.what, span = slot.place.op?.span): Edit[] => {
    const { formula, basis, reason, by } =
      slot.solution ?? fail("lift-formula", "A size has no formula.", span);
    if (typeof formula === "number") return [];
    const why = by === slot || basis !== "proved" ? reason : "follows from the shapes around it";
    return [
      {
        span,
        what,
        values: slot.values.join(", "),
        formula: formatDim(formula),
        basis,
        reason: why,
        isRoutine:
          slot.place.op !== undefined && (basis === "proved" || reason.startsWith("follows")),
      },
    ];
  };
  const written = new Set(
    [...slots.attributes.values()].flatMap((lists) => Object.values(lists).flat()),
  );
  const makesShape =
    /^stablehlo\.(iota|broadcast_in_dim|reshape|constant|custom_call|rng_bit_generator)$/;
  const isWritten = (slot: Slot) =>
    written.has(slot) ||
    (slot.place.role.startsWith("axis") && makesShape.test(slot.place.op?.name ?? ""));
  return [
    ...slots.arguments.flatMap((shape, i) =>
      shape.flatMap((slot, axis) => edit(slot, `axis ${axis} of ${ports[i].name}`, ports[i].span)),
    ),
    ...slots.ordered.filter(isWritten).flatMap((slot) => edit(slot)),
  ];
}

/** Makes one module with placeholders of fixed-size exports. With only one, it may have questions. */
export function lift(sources: readonly LiftSource[], answers: Answers = {}): Lifted {
  checkSources(sources);
  const exports = sources.map(prepare);
  const [first] = exports;
  const samples = exports.map(({ sizes }) => sizes);
  const template = align(exports);
  const [solver, fitter, interview] = [
    new Solver(samples),
    new IntegerFitter(samples),
    new Interview(answers),
  ];
  const slots = relate(template, solver);
  solver.start();
  const notes = [...first.notes];
  if (exports.length > 1) solveSeveral(solver, slots, fitter);
  else notes.push(...solveSingle(first, solver, slots, fitter, interview));
  const constants = new Constants(exports, fitter, interview);
  const [entry, ...callees] = rewrite(template, slots, constants);
  const { questions } = interview;
  const isSettled = questions.every(({ answer }) => answer !== undefined);
  if (isSettled) interview.refuseUnused();
  const needed = requirementsOf(solver, samples);
  const all = [...slotEdits(slots, first.analysis), ...constants.edits];
  const edits = new Map(
    all.map((edit) => [JSON.stringify([edit.span, edit.what, edit.formula]), edit]),
  );
  return {
    module: isSettled
      ? writeSized({
          name: first.module.name,
          functions: [withArgumentNames(entry, first.analysis), ...callees],
          dimensions: Object.keys(first.sizes),
          requirements: needed.requirements,
          contents: new Map(),
        })
      : undefined,
    edits: [...edits.values()].sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0)),
    questions,
    notes: [...notes, ...strideWarnings(solver), ...needed.notes],
  };
}
