import type { Sizes } from "@refinery/ir";
import { chosen } from "@refinery/runner";
import type { PlotChoice } from "@refinery/workspace";
import { create } from "zustand";
import type { Sizing, Summary } from "./derived.ts";
import { type Document, type InputChoice, newDocument, textSource, without } from "./document.ts";
import { flushEdits } from "./drafts.ts";
import type { EngineChoice, LoadedKernels } from "./engines.ts";
import { type History, type Moment, type Opening, recorded, sameData } from "./history.ts";
import { isCancelled, type Problem, problemsOf, type TextRange } from "./problem.ts";

/** Something to tell the user that is not about the module as it stands. */
export interface Notice {
  readonly severity: Problem["severity"];
  readonly message: string;
  readonly actions?: readonly { readonly label: string; readonly run: () => void }[] | undefined;
  /** It goes at the next edit, or only when withdrawn. Otherwise, when another model opens. */
  readonly until?: "edit" | "withdrawn" | undefined;
}

export interface State {
  readonly document: Document;
  /** The model that `document` is a version of. */
  readonly opening: Opening;
  /** Rises whenever another model comes into view, by an undo too. Edits leave it alone. */
  readonly opened: number;
  readonly history: History;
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

const BLANK = newDocument(textSource("", ""));

export const useStore = create<State>(() => ({
  document: BLANK,
  opening: { document: BLANK },
  opened: 0,
  history: { past: [], future: [] },
  engine: { name: "wasm" },
  kernels: [],
  summary: undefined,
  sizing: undefined,
  notices: [],
  task: undefined,
  selectedDimension: undefined,
  sourceTab: "code",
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

/** The one place where the document changes. */
function arrive({ document, opening }: Moment, history: History, notices: readonly Notice[] = []) {
  useStore.setState((state) => {
    const lasting = state.notices.filter(({ until }) =>
      opening === state.opening ? until !== "edit" : until === "withdrawn",
    );
    const common = {
      document,
      history,
      notices: sameData(lasting, state.notices) ? state.notices : lasting,
    };
    if (opening === state.opening) return common;
    return {
      ...common,
      notices: [...lasting, ...notices],
      opening,
      opened: state.opened + 1,
      summary: undefined,
      sizing: undefined,
      selectedDimension: undefined,
      cursor: undefined,
      revealed: undefined,
    };
  });
}

function present(): Moment {
  const { document, opening } = useStore.getState();
  return { document, opening };
}

/** Brings a model into view, as a step. Edits made with its `opening` as their gesture join it. */
export function enter(moment: Moment, notices?: readonly Notice[]): void {
  flushEdits();
  const { history, opened, opening } = useStore.getState();
  if (moment.opening === opening) return;
  const step = recorded({ ...history, gesture: undefined }, present(), moment, moment.opening);
  arrive(moment, opened === 0 ? { ...step, past: [] } : step, notices);
}

/** A shared step belongs to the document as it came, and to none that is made from it. */
function unplayed(document: Document): Document {
  return document.played ? { ...document, played: undefined } : document;
}

export function openDocument(given: Document, notices?: readonly Notice[], example?: string): void {
  const document = given.played === present().document.played ? unplayed(given) : given;
  enter({ document, opening: { document, example } }, notices);
  // What the author has to say comes first, and an empty Notes tab would hide the model.
  const hasNotes = document.notes !== "" || document.reference !== undefined;
  if (hasNotes || useStore.getState().sourceTab === "notes") {
    useStore.setState({ sourceTab: hasNotes ? "notes" : "code" });
  }
  const hasFit = !!document.fit?.free.length;
  if (hasFit || useStore.getState().resultTab === "fit") {
    useStore.setState({ resultTab: hasFit ? "fit" : "results" });
  }
}

let gestureUnderWay: object | undefined;

/** The edits of one gesture, such as a drag, make one step for as long as no other comes between. */
export function during<Value>(gesture: object, act: () => Value): Value {
  const outer = gestureUnderWay;
  gestureUnderWay = gesture;
  try {
    return act();
  } finally {
    gestureUnderWay = outer;
  }
}

/** One step of the history, unless it changes nothing or is part of a gesture. */
export function edit(change: (document: Document) => Partial<Document>): void {
  const from = present();
  const document = { ...from.document, ...change(from.document) };
  if (sameData(from.document, document)) return;
  const to = { ...from, document: unplayed(document) };
  arrive(to, recorded(useStore.getState().history, from, to, gestureUnderWay));
}

function travel(way: "past" | "future", back: "past" | "future"): boolean {
  flushEdits();
  const { history, opening } = useStore.getState();
  const moment = history[way].at(-1);
  if (!moment) return false;
  // A model that is still on its way must not land on top of the one asked for since.
  if (moment.opening !== opening) beginOpening();
  const moved = { [way]: history[way].slice(0, -1), [back]: [...history[back], present()] };
  arrive(moment, { past: moved.past, future: moved.future });
  return true;
}

/** Both say whether there was a step to take. */
export const undo = (): boolean => travel("past", "future");
export const redo = (): boolean => travel("future", "past");

export function setText(text: string): void {
  if (text === useStore.getState().document.source.text) return;
  edit(({ source }) => ({ source: { ...source, text }, original: undefined }));
}

export function setSizes(changed: Sizes): void {
  edit(({ sizes }) => ({ sizes: { ...sizes, ...changed } }));
}

/** Undefined goes back to the default. A default that the user has set is one no longer. */
export function setInput(name: string, choice: InputChoice | undefined): void {
  edit(({ inputs }) => ({
    inputs: choice ? { ...inputs, [name]: chosen(choice) } : without(inputs, name),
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

/** Tells the user why what they asked for failed, until they have moved on. */
export function report(error: unknown): void {
  if (isCancelled(error)) return;
  for (const { severity, message } of problemsOf(error)) {
    notify({ severity, message, until: "edit" });
  }
}

/** Lets a task run on. Its failure is reported, and its success outdates earlier failures. */
export function attempt(task: Promise<unknown>): void {
  const failures = useStore
    .getState()
    .notices.filter(({ until, actions }) => until === "edit" && !actions);
  task.then(() => failures.forEach(dismiss), report);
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
