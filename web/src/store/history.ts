// The steps behind and ahead of the open document. Documents are immutable, so a step is a pointer.
import type { Document } from "./document.ts";

/** One model as it came into this tab. Its identity tells the edits of one model from another's. */
export interface Opening {
  readonly document: Document;
  /** The id of the example, if that is what was opened. */
  readonly example?: string | undefined;
  /** From the browser's storage, and so the user's own work. */
  readonly restored?: boolean;
}

export interface Moment {
  readonly document: Document;
  readonly opening: Opening;
}

export interface History {
  /** In both, the nearest is last. */
  readonly past: readonly Moment[];
  readonly future: readonly Moment[];
  /** What made the latest step. Its further edits join that step. */
  readonly gesture?: object | undefined;
}

const MAX_STEPS = 500;
/** Of the arrays and texts that only the history keeps alive. */
const MAX_BYTES = 2 ** 29;

function isData(value: unknown): value is Readonly<Record<string, unknown>> {
  const isRecord = value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;
  return isRecord || Array.isArray(value);
}

/** Compares plain data by value, and arrays of numbers by identity. */
export function sameData(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (!isData(a) || !isData(b)) return false;
  return Object.keys({ ...a, ...b }).every((key) => sameData(a[key], b[key]));
}

function bulkOf({ source, original, inputs, fit }: Document): (ArrayBufferView | string)[] {
  const arrays = Object.values(inputs).flatMap((choice) =>
    choice.kind === "array" ? [choice.tensor.data] : [],
  );
  const measured = [fit?.observed, fit?.sigma].map((each) => each?.tensor.data ?? "");
  return [source.text, ...source.resources.values(), original?.bytes ?? "", ...arrays, ...measured];
}

/** Forgets the oldest steps past the limits. The nearest is kept, however large. */
function trimmed(past: readonly Moment[], present: Document): readonly Moment[] {
  const seen = new Set(bulkOf(present));
  let bytes = 0;
  const tooOld = past.findLastIndex(({ document }, i) => {
    for (const part of bulkOf(document)) {
      if (!seen.has(part)) bytes += typeof part === "string" ? part.length : part.byteLength;
      seen.add(part);
    }
    return past.length - i > MAX_STEPS || (bytes > MAX_BYTES && i < past.length - 1);
  });
  return past.slice(tooOld + 1);
}

export function recorded(history: History, from: Moment, to: Moment, gesture?: object): History {
  const start = history.past.at(-1);
  if (!gesture || gesture !== history.gesture) {
    return { past: trimmed([...history.past, from], to.document), future: [], gesture };
  }
  // A drag that comes back to where it began leaves nothing to undo.
  const unchanged = start?.opening === to.opening && sameData(start.document, to.document);
  return unchanged ? { past: history.past.slice(0, -1), future: [] } : history;
}

const PAUSE_MS = 1000;

/** Gives the same gesture for as long as the calls follow closely on one another. */
export function bursts(): () => object {
  let gesture = {};
  let last = -Infinity;
  return () => {
    if (performance.now() - last > PAUSE_MS) gesture = {};
    last = performance.now();
    return gesture;
  };
}

const NAMES: { readonly [Key in keyof Document]?: string } = {
  source: "the source",
  rename: "a dimension's name",
  entry: "the entry function",
  sizeRanges: "a slider's range",
  plots: "the plot",
  shown: "the plot",
  traced: "the trace",
  feedback: "the wiring",
  title: "the title",
  fit: "the fit",
  uncertainties: "an uncertainty",
};

/** What a step did, as in "the change to dt". */
export function describeStep(from: Moment, to: Moment): string {
  if (from.opening !== to.opening) return `the opening of “${to.document.title}”`;
  const differing = (a: object, b: object) => {
    const [first, second] = [a, b].map((each) => new Map(Object.entries(each)));
    return Object.keys({ ...a, ...b }).filter((key) => !sameData(first.get(key), second.get(key)));
  };
  const [a, b] = [from.document, to.document];
  const fields = differing(a, b);
  const named = Object.entries(NAMES).find(([key]) => fields.includes(key))?.[1];
  const controls = [...differing(a.inputs, b.inputs), ...differing(a.sizes, b.sizes)];
  const listed = controls.slice(0, 3).join(", ") + (controls.length > 3 ? " and more" : "");
  const isModule = fields.includes("source") || fields.includes("rename");
  return `the change to ${(isModule ? named : listed || named) ?? "the notes"}`;
}
