// Arrays on their way into the open model, as its inputs or as its weights.
import type { InputFile } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { type Document, without } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { during, edit, notify, report, useStore, working } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import type { Assignment } from "./assign.ts";

export function assigned(document: Document, { inputs, dropped, sizes }: Assignment) {
  // A default will do for the start of a fit.
  const gone = dropped.filter((name) => !document.fit?.free.some((free) => free.name === name));
  return {
    inputs: { ...gone.reduce(without, document.inputs), ...inputs },
    sizes: { ...document.sizes, ...sizes },
  };
}

const apply = (assignment: Assignment): void => edit((document) => assigned(document, assignment));

interface Target {
  /** The one that the arrays are for. Otherwise they are matched by name. */
  readonly argument?: string | undefined;
  /** The step of the history that they join. */
  readonly gesture?: object;
}

export async function assign(
  arrays: ReadonlyMap<string, Tensor>,
  label: string,
  { argument, gesture = {} }: Target,
): Promise<void> {
  flushEdits();
  const { opening } = useStore.getState();
  const outcome = await analyst.call("open", "assign", arrays, label, argument);
  if (useStore.getState().opening !== opening) return;
  if ("assignment" in outcome) {
    during(gesture, () => apply(outcome.assignment));
    for (const message of outcome.notes) notify({ severity: "note", message, until: "edit" });
    return;
  }
  const actions = outcome.offers.map(({ label, assignment }) => {
    return { label, run: () => apply(assignment) };
  });
  notify({
    severity: outcome.isQuestion ? "note" : "error",
    message: outcome.refusal,
    actions: actions.length > 0 ? actions : undefined,
    until: "edit",
  });
}

export function pasteTable(text: string, argument?: string): Promise<void> {
  return loadArrays([{ name: "Pasted table", bytes: new TextEncoder().encode(text) }], argument);
}

/** Says whether it took the files. */
type Taker = (files: readonly (File | InputFile)[]) => Promise<boolean>;

let taker: Taker | undefined;

/** Lets a view have first choice of the arrays that name no input, until it calls what this returns. */
export function claimArrays(take: Taker): () => void {
  taker = take;
  return () => (taker = undefined);
}

/** Sets inputs, and the dimensions that follow from their shapes. */
export async function loadArrays(files: readonly (File | InputFile)[], argument?: string) {
  if (argument === undefined && taker && (await taker(files))) return;
  const { opening } = useStore.getState();
  const label = files.length === 1 ? files[0].name : `${files.length} files`;
  const arrays = await working(`Reading ${label}`, analyst.call("open", "readArrayFiles", files));
  if (useStore.getState().opening !== opening) {
    throw new Error(`Another model opened while ${label} was read. Load it again.`);
  }
  await assign(arrays, label, { argument });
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
export async function loadData(files: readonly (File | InputFile)[]): Promise<void> {
  if (!useStore.getState().summary?.elided.length) return loadArrays(files);
  await loadWeights(files).catch((refusal: unknown) =>
    loadArrays(files).catch((error: unknown) => {
      report(refusal);
      throw error;
    }),
  );
}
