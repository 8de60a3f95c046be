import { InputError, quoted } from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { type Diagnostic, error, fail } from "../../core/diagnostic.ts";
import { customCallTarget, type Module, walk } from "../../core/module.ts";
import { formatDim, isDimensionName } from "../../dims/spelling.ts";
import type { Requirement } from "../sized/form.ts";
import { withArgumentNames } from "../sized/names.ts";
import { writeSized } from "../sized/write.ts";
import { align } from "./align.ts";
import { Constants } from "./constants.ts";
import { Coverage } from "./coverage.ts";
import { type LiftSource, prepare } from "./exports.ts";
import { IntegerFitter } from "./fit-integer.ts";
import { type Answers, Interview } from "./interview.ts";
import { relate, type Slots } from "./shapes.ts";
import type { Edit, Question } from "./report.ts";
import { requirementsOf } from "./requirements.ts";
import { rewrite } from "./rewrite.ts";
import { solveSeveral } from "./several.ts";
import { solveSingle } from "./single.ts";
import { type Slot, Solver } from "./slots.ts";

export interface Lifted {
  /** Undefined while a question has no answer. Not yet checked: see `checkLift`. */
  readonly module: Module | undefined;
  readonly edits: readonly Edit[];
  readonly questions: readonly Question[];
  /** Their spans, like all here, point into the first export. */
  readonly notes: readonly Diagnostic[];
  /** What the module is good for, once it is checked. */
  readonly summary: string;
}

export interface LiftOptions extends Answers {
  /** Also allows the sizes that the exports say nothing of. */
  readonly extrapolate?: boolean | undefined;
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
    const { formula, basis, reason, by, text } =
      slot.solution ?? fail("lift-formula", "A size has no formula.", span);
    if (typeof formula === "number") return [];
    const why = by === slot || basis !== "proved" ? reason : "follows from the shapes around it";
    return [
      {
        span,
        what,
        values: slot.values.join(", "),
        formula: text ?? formatDim(formula),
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

/** Where the module needs our refinement, since upstream's does not know the spelling. */
function ownSpellings({ functions }: Module): Diagnostic[] {
  const notes: Diagnostic[] = [];
  for (const { body } of functions) {
    walk(body, (op) => {
      const target = customCallTarget(op);
      const message = `StableHLO takes only numbers in this op, so it is written as @${target}. Other tools can compile the result only after \`refinery refine\`.`;
      if (target?.startsWith("refinery.") && notes.every((note) => note.message !== message))
        notes.push({ code: "lift-spelling", severity: "note", message, span: op.span });
    });
  }
  return notes;
}

function summaryOf(
  { samples, names, requirements, extrapolate }: Coverage,
  hasGaps: boolean,
): string {
  const checked = `Checked against ${samples.length > 1 ? `all ${samples.length} exports` : "the export"}.`;
  if (extrapolate) return `${checked} Sizes beyond are extrapolated, as you chose.`;
  const spell = ({ left, relation, right }: Requirement) =>
    `${formatDim(left)} ${relation} ${formatDim(right)}`;
  const spans = names.map((name) => {
    const sizes = samples.map((each) => each[name]);
    return `${Math.min(...sizes)} <= ${name} <= ${Math.max(...sizes)}`;
  });
  const others = requirements.filter(({ left, relation, right }) =>
    relation === ">=" ? typeof left !== "number" && typeof right !== "number" : true,
  );
  return `${checked} It holds for ${[...spans, ...others.map(spell)].join(" and ")}${hasGaps ? ", but for the sizes that it refuses" : ""}.`;
}

const LONE = error(
  "lift-range",
  "One export says nothing of any other size. Add exports, odd and even, up to the largest size that you need; or let it extrapolate (--extrapolate in the command).",
);

/** Makes one module with placeholders of fixed-size exports. With only one, it has questions. */
export function lift(sources: readonly LiftSource[], options: LiftOptions = {}): Lifted {
  checkSources(sources);
  const { extrapolate = false } = options;
  const exports = sources.map(prepare);
  const [first] = exports;
  const isLone = exports.length === 1;
  // A lone export's questions are the same whether or not its author then agrees to extrapolate.
  const coverage = new Coverage(
    exports.map(({ sizes }) => sizes),
    extrapolate || isLone,
  );
  const template = align(exports);
  const solver = new Solver(coverage.samples);
  const fitter = new IntegerFitter(coverage);
  const interview = new Interview(options);
  const slots = relate(template, solver);
  solver.start();
  const notes = [...first.notes];
  if (isLone) notes.push(...solveSingle(first, solver, slots, fitter, interview));
  else solveSeveral(solver, slots, fitter);
  const constants = new Constants(first, fitter, interview);
  const [entry, ...callees] = rewrite(template, slots, constants);
  solver.needs.push(...constants.needs);
  const { questions } = interview;
  const isAnswered = questions.every(({ answer }) => answer !== undefined);
  if (isAnswered) interview.refuseUnused();
  if (isLone && !extrapolate) notes.push(LONE);
  const needed = requirementsOf(solver, coverage);
  const all = [...slotEdits(slots, first.analysis), ...constants.edits];
  const edits = new Map(
    all.map((edit) => [JSON.stringify([edit.span, edit.what, edit.formula]), edit]),
  );
  const { names } = coverage;
  const sizes = Object.fromEntries(names.map((name) => [name, coverage.sizesOf(name)]));
  const module =
    isAnswered && !notes.includes(LONE)
      ? writeSized({
          name: first.module.name,
          functions: [withArgumentNames(entry, first.analysis), ...callees],
          dimensions: names,
          requirements: needed.requirements,
          contents: new Map(),
          lifted: { sizes, extrapolate },
        })
      : undefined;
  return {
    module,
    edits: [...edits.values()].sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0)),
    questions,
    notes: [...notes, ...needed.notes, ...(module ? ownSpellings(module) : [])],
    summary: summaryOf(coverage, needed.notes.length > 0),
  };
}
