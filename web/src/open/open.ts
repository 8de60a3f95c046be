import type { InputFile } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { type Document, newDocument, without } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { problemsOf } from "../store/problem.ts";
import {
  attempt,
  beginOpening,
  edit,
  notify,
  openDocument,
  useStore,
  working,
} from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import type { Assignment, Opened } from "./worker.ts";

function moduleName(text: string): string | undefined {
  return /^module @([\w.]+)/m.exec(text.slice(0, 1 << 16))?.[1];
}

/** A new export of the model that is open keeps its sizes, inputs and plots. */
function documentFor({ source, original }: Opened): Document {
  const { document } = useStore.getState();
  const name = moduleName(source.text);
  if (name?.startsWith("jit_") && name === moduleName(document.source.text)) {
    return { ...document, source, original };
  }
  const title = original?.name ?? name?.replace(/^jit_+/, "") ?? "Pasted model";
  return { ...newDocument(source), title, original };
}

function apply({ inputs, dropped, sizes }: Assignment): void {
  edit((document) => ({
    inputs: { ...dropped.reduce(without, document.inputs), ...inputs },
    sizes: { ...document.sizes, ...sizes },
  }));
}

async function assign(arrays: ReadonlyMap<string, Tensor>, label: string, argument?: string) {
  const { opened } = useStore.getState();
  const outcome = await analyst.call("open", "assign", arrays, label, argument);
  const ifStillOpen = (assignment: Assignment) => {
    if (useStore.getState().opened === opened) apply(assignment);
  };
  if ("inputs" in outcome) return ifStillOpen(outcome);
  const { message, transposed } = outcome;
  const actions = transposed && [
    { label: "Transpose and load", run: () => ifStillOpen(transposed) },
  ];
  notify({ severity: "error", message, actions });
}

function show(opened: Opened): void {
  flushEdits();
  if (opened.document) {
    const { document } = opened;
    openDocument(document);
    if (document.reference || document.notes) useStore.setState({ sourceTab: "notes" });
    return;
  }
  openDocument(documentFor(opened), opened.notes);
  // The model is open whether or not its arrays fit.
  if (opened.arrays.size > 0) attempt(assign(opened.arrays, "opened with the model"));
}

/** Opens a model with any arrays that came along, or gives arrays alone to the open model. */
export async function openFiles(files: readonly (File | InputFile)[]): Promise<void> {
  if (files.length === 0) return;
  const isLatest = beginOpening();
  const reading = analyst.call("open", "readFiles", files);
  const opened = await working(`Opening ${files[0].name}`, reading);
  if (!opened) await loadData(files);
  else if (isLatest()) show(opened);
}

/** Opens a paste. Text that holds no module leaves the open one alone. */
export async function openText(text: string): Promise<void> {
  // A colleague's link may name a Refinery that only they can reach.
  const fragment = /^\s*(?:https?|file):\S*?#((?:document|url)=[^]*)/.exec(text)?.[1];
  if (fragment) return (await import("../share/links.ts")).openFragment(fragment);
  const isLatest = beginOpening();
  const opened = await working("Reading the paste", analyst.call("open", "readPaste", text));
  if (isLatest()) show(opened);
}

/** Sets inputs, and the dimensions that follow from their shapes. */
export async function loadArrays(files: readonly (File | InputFile)[], argument?: string) {
  const label = files.length === 1 ? files[0].name : `${files.length} files`;
  const arrays = await working(`Reading ${label}`, analyst.call("open", "readArrayFiles", files));
  await assign(arrays, label, argument);
}

/** Supplies the constants that the export left out. */
export async function loadWeights(files: readonly (File | InputFile)[]): Promise<void> {
  const before = useStore.getState().document.source;
  const reading = analyst.call("open", "withWeights", files);
  const { source, notes } = await working("Reading the weights", reading);
  if (useStore.getState().document.source !== before) {
    throw new Error("The module changed while the weights were read. Load them again.");
  }
  edit(() => ({ source, original: undefined }));
  notes.forEach(notify);
}

/** Arrays dropped on a model that lacks weights are those, if any of them fits. */
async function loadData(files: readonly (File | InputFile)[]): Promise<void> {
  if (!useStore.getState().summary?.elided.length) return loadArrays(files);
  await loadWeights(files).catch((refusal: unknown) =>
    loadArrays(files).catch((error: unknown) => {
      problemsOf(refusal).forEach(notify);
      throw error;
    }),
  );
}

/** Takes large constants out of text that is on its way into the editor. */
export async function editLarge(text: string): Promise<void> {
  const before = useStore.getState().document.source;
  const { source, notes } = await working("Reading the paste", analyst.call("open", "fold", text));
  if (useStore.getState().document.source !== before) {
    throw new Error("The module changed while the paste was read. Paste it again.");
  }
  edit(() => ({ source, original: undefined }));
  notes.forEach(notify);
}
