import { runnerOn } from "@refinery/engines/runner";
import {
  type Analysis,
  analyze,
  type Diagnostic,
  diffModules,
  type InputFile,
  modelOfModule,
  type Module,
  readText,
  type Sizes,
  type Span,
  throwOnErrors,
} from "@refinery/ir";
import {
  authorDerivative,
  type DerivativeOptions,
  differentiate,
  hasAuthorDerivative,
} from "@refinery/ir/derivative";
import {
  batch,
  type BatchOptions,
  checkBatch,
  checkLift,
  type Edit,
  lift,
  type LiftOptions,
  type LiftSource,
  type Question,
  type Runner,
} from "@refinery/ir/lift";
import { derivedDocument, type Job } from "@refinery/runner";
import { within } from "@refinery/tensor";
import { type DiffLine, linesOf, rowsToShow } from "../diff/lines.ts";
import { newDocument, type Source } from "../store/document.ts";
import type { Problem, TextRange } from "../store/problem.ts";
import type { Session } from "../worker/session.ts";

export type Placed<Item> = Item & { readonly range: TextRange | undefined };

export interface Proposal {
  /** The new module, once it has passed its check. Undefined while a question is open. */
  readonly source?: Source | undefined;
  readonly questions: readonly Placed<Question>[];
  readonly edits: readonly Placed<Edit>[];
  readonly lines: readonly DiffLine[];
  readonly notes: readonly Problem[];
  /** What the check showed. */
  readonly summary: string;
}

export interface LiftRequest extends LiftOptions {
  /** Of the open module, and then of each other export. */
  readonly sizes: readonly Sizes[];
  readonly others: readonly Source[];
}

const MAX_ROWS = 400;

function analysisOf(source: Source): Analysis {
  return within(source.name, () => {
    const { module, diagnostics } = readText(source.text, source);
    throwOnErrors(diagnostics);
    const analysis = analyze(module, { hints: source.hints });
    throwOnErrors(analysis.diagnostics);
    return analysis;
  });
}

/** The shape of each argument. */
export function shapesOf(_: Session, source: Source): unknown[][] {
  return analysisOf(source).arguments.map(({ shape }) => [...shape]);
}

function placed<Item extends { span: Span | undefined }>(
  session: Session,
  items: readonly Item[],
): Placed<Item>[] {
  return items.map((item) => ({ ...item, range: item.span && session.range(item.span) }));
}

function diffLines(session: Session, module: Module, edits: readonly Edit[]): DiffLine[] {
  const reasons = new Map<number | undefined, Set<string>>();
  for (const { span, what, formula, reason } of edits) {
    const own = reasons.get(span?.start) ?? new Set();
    reasons.set(span?.start, own.add(`${what} → ${formula}: it ${reason}`));
  }
  const rows = diffModules(session.model.module, module);
  const shown = rowsToShow(rows);
  const lines = shown.slice(0, MAX_ROWS).flatMap((at, i) => {
    const span = (rows[at].before ?? rows[at].after)?.span;
    const note = span && [...(reasons.get(span.start) ?? [])].join("; ");
    return linesOf(rows[at], at - (shown[i - 1] ?? -1) - 1, span && session.range(span), note);
  });
  const more = shown.length - MAX_ROWS;
  return more > 0 ? [...lines, { kind: "gap", text: `${more} more rows`, depth: 0 }] : lines;
}

function sourceOf(session: Session, module: Module): Source {
  const { name, text, resources, hints } = modelOfModule(module, {
    name: session.job.source.name,
  });
  return { name, text, resources, hints };
}

async function checked(
  session: Session,
  module: Module,
  edits: readonly Edit[],
  check: (run: Runner) => Promise<Diagnostic[]>,
) {
  const notes = await check(runnerOn(await session.engine({ name: "wasm" })));
  return {
    source: sourceOf(session, module),
    edits: placed(session, edits),
    lines: diffLines(session, module, edits),
    notes: session.locate(notes),
  };
}

export async function proposeLift(session: Session, request: LiftRequest): Promise<Proposal> {
  session.check();
  const sources: LiftSource[] = [
    { name: session.job.source.name, text: session.model.text, analysis: session.analysis },
    ...request.others.map((other) => ({ ...other, analysis: analysisOf(other) })),
  ].map((source, k) => ({ ...source, sizes: request.sizes[k] }));
  const { module, edits, questions, notes, summary } = lift(sources, request);
  // The page says in its own words that a lone export needs more.
  const shown = notes.filter(({ code }) => code !== "lift-range");
  const asked = { questions: placed(session, questions), notes: session.locate(shown), summary };
  if (!module) return { ...asked, edits: [], lines: [] };
  const offer = await checked(session, module, edits, (run) => checkLift(module, sources, run));
  return { ...offer, ...asked, notes: [...asked.notes, ...offer.notes] };
}

export async function proposeBatch(session: Session, options: BatchOptions): Promise<Proposal> {
  session.check();
  const { analysis } = session;
  const { module, edits } = batch(analysis, options);
  const offer = await checked(session, module, edits, (run) =>
    checkBatch(module, analysis, options, run),
  );
  return { ...offer, questions: [], summary: "Checked against a loop over samples." };
}

export function holdsVjp(_: Session, file: InputFile): boolean {
  return hasAuthorDerivative(file);
}

/** With a file, from the VJP in it. `first` names the first result that the model lacks. */
export function derivative(session: Session, options: DerivativeOptions, file?: InputFile) {
  session.check();
  const { analysis } = session;
  const { module } = file
    ? authorDerivative(analysis, file, options)
    : differentiate(analysis, options);
  const first = analyze(module).results[analysis.results.length].name;
  return { source: sourceOf(session, module), first };
}

/** The open model's sizes and inputs, carried over to a module that was made of it. */
export function derive(session: Session, made: Source, chosen: Sizes): Job {
  const { module } = readText(made.text, made);
  const document = derivedDocument(newDocument(made), session, module, chosen);
  const { source, entry, rename, sizes, inputs } = document;
  return { source, entry, rename, sizes, inputs };
}
