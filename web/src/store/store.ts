import type { Sizes } from "@refinery/ir";
import { create } from "zustand";
import type { LoadedKernels } from "../kernels/load.ts";
import type { PlotChoice } from "../plots/view.ts";
import type { Sizing, Summary } from "../shapes/worker.ts";
import type { EngineChoice } from "../worker/engines.ts";
import {
  type Document,
  type InputChoice,
  newDocument,
  type Source,
  textSource,
  without,
} from "./document.ts";
import { isCancelled, type Problem, problemsOf, type TextRange } from "./problem.ts";

/** Something to tell the user that is not about the module as it stands. */
export interface Notice {
  readonly severity: Problem["severity"];
  readonly message: string;
  readonly actions?: readonly { readonly label: string; readonly run: () => void }[] | undefined;
}

export interface State {
  readonly document: Document;
  /** How many documents have been opened. Edits leave it alone. */
  readonly opened: number;
  /** The id of the example, if that is what was opened. */
  readonly example: string | undefined;
  /** The module as it was before any edit. */
  readonly openedSource: Source | undefined;
  /** Not in the document, so that a link cannot choose the reader's GPU. */
  readonly engine: EngineChoice;
  /** The user's own kernel files. Code, so never in the document or in storage. */
  readonly kernels: readonly LoadedKernels[];
  /** Derived in the analysis worker, a moment after the document changes. */
  readonly summary: Summary | undefined;
  readonly sizing: Sizing | undefined;
  readonly notices: readonly Notice[];
  /** What the page is busy with, other than a run. */
  readonly task: string | undefined;
  /** The dimension whose uses are highlighted. */
  readonly selectedDimension: string | undefined;
  /** The ids of the tabs in view. */
  readonly sourceTab: string;
  readonly resultTab: string;
  /** The half in view when the screen has room for only one. */
  readonly half: "source" | "model";
  /** The editor's cursor. */
  readonly cursor: { readonly line: number; readonly column: number } | undefined;
  /** What the editor is asked to show. `quietly` leaves the focus alone, and the cursor too unless `select`. */
  readonly revealed:
    | (TextRange & { readonly quietly?: boolean; readonly select?: boolean })
    | undefined;
}

export const useStore = create<State>(() => ({
  document: newDocument(textSource("", "")),
  opened: 0,
  example: undefined,
  openedSource: undefined,
  engine: { name: "wasm" },
  kernels: [],
  summary: undefined,
  sizing: undefined,
  notices: [],
  task: undefined,
  selectedDimension: undefined,
  sourceTab: "source",
  resultTab: "results",
  half: "model",
  cursor: undefined,
  revealed: undefined,
}));

let openings = 0;

/** Models arrive at different speeds. The returned test tells if this is still the one to show. */
export function beginOpening(): () => boolean {
  const mine = ++openings;
  return () => mine === openings;
}

export function openDocument(
  document: Document,
  notices: readonly Notice[] = [],
  example?: string,
): void {
  useStore.setState(({ opened }) => ({
    document,
    notices,
    opened: opened + 1,
    example,
    openedSource: document.source,
    summary: undefined,
    sizing: undefined,
    selectedDimension: undefined,
    cursor: undefined,
    revealed: undefined,
  }));
}

export function edit(change: (document: Document) => Partial<Document>): void {
  useStore.setState(({ document }) => ({ document: { ...document, ...change(document) } }));
}

export function setText(text: string): void {
  if (text === useStore.getState().document.source.text) return;
  edit(({ source }) => ({ source: { ...source, text }, original: undefined }));
}

export function setSizes(changed: Sizes): void {
  edit(({ sizes }) => ({ sizes: { ...sizes, ...changed } }));
}

/** Undefined goes back to the default. */
export function setInput(name: string, choice: InputChoice | undefined): void {
  edit(({ inputs }) => ({
    inputs: choice ? { ...inputs, [name]: choice } : without(inputs, name),
  }));
}

export function setPlot(key: string, choice: PlotChoice): void {
  edit(({ plots }) => ({ plots: { ...plots, [key]: choice } }));
}

export function reveal(range: TextRange): void {
  useStore.setState({ revealed: { ...range }, sourceTab: "source", half: "source" });
}

export function notify(notice: Notice): void {
  useStore.setState(({ notices }) => ({
    notices: [...notices.filter(({ message }) => message !== notice.message), notice],
  }));
}

export function dismiss(notice: Notice): void {
  useStore.setState(({ notices }) => ({ notices: notices.filter((other) => other !== notice) }));
}

/** Lets a task run on, and tells the user if it fails. */
export function attempt(task: Promise<unknown>): void {
  task.catch((error: unknown) => {
    if (!isCancelled(error)) for (const problem of problemsOf(error)) notify(problem);
  });
}

/** Shows that a task is under way, if it takes long enough to notice. */
export async function working<Value>(label: string, task: Promise<Value>): Promise<Value> {
  useStore.setState({ task: label });
  try {
    return await task;
  } finally {
    if (useStore.getState().task === label) useStore.setState({ task: undefined });
  }
}
