// A table of measurements on its way into the document.
import type { InputFile } from "@refinery/ir";
import type { Choices } from "@refinery/runner";
import { elementCount } from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { create } from "zustand";
import { assigned } from "../open/arrays.ts";
import { type Document, inputKey, own, without } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { type Problem, problemsOf } from "../store/problem.ts";
import { edit, notify, useStore, working } from "../store/store.ts";
import { analyst, jobOf } from "../worker/client.ts";
import { settled } from "../worker/derive.ts";
import type { Role, Table } from "./columns.ts";
import { changeSetup, presentGoal } from "./setup.ts";

interface Loaded {
  readonly table: Table;
  readonly sigma: NamedTensor | undefined;
  /** The inputs that its columns became, and all as they were before. */
  readonly given: Choices;
  readonly before: Choices;
}

/** By the measurements that each gave, so that the table on screen follows an undo. */
const loaded = new WeakMap<NamedTensor, Loaded>();

/** A table that could not be taken as it stands. It has changed nothing yet. */
interface Pending {
  readonly table: Table;
  readonly problems: readonly Problem[];
  /** The loaded table that it is an edit of. */
  readonly edits: Loaded | undefined;
}

export const usePending = create<{ pending?: Pending | undefined }>(() => ({}));

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) usePending.setState({ pending: undefined });
});

const loadedIn = ({ fit }: Document) => fit?.observed && loaded.get(fit.observed);

/** The table that the measurements came from, with the roles that still hold. A link has none. */
export function tableOf(document: Document): Table | undefined {
  const { table, given = {}, sigma } = loadedIn(document) ?? {};
  const holding: Role[] = Object.keys(given)
    .filter((name) => own(document.inputs, name) === given[name])
    .map(inputKey);
  holding.push("observed", ...(sigma === document.fit?.sigma ? ["sigma"] : []));
  const columns = table?.columns.map((column) =>
    holding.includes(column.role) ? column : { ...column, role: "unused" },
  );
  return table && columns && { ...table, columns };
}

/** The inputs as they would be had the table given none. */
function withdrawn(inputs: Choices, { given, before }: Loaded): Choices {
  return Object.keys(given).reduce((all, name) => {
    if (own(all, name) !== given[name]) return all;
    const earlier = own(before, name);
    return earlier ? { ...all, [name]: earlier } : without(all, name);
  }, inputs);
}

let latest: Table | undefined;

async function take(table: Table, edits: Loaded | undefined): Promise<void> {
  flushEdits();
  latest = table;
  const state = useStore.getState();
  const { document, opening } = state;
  const before = edits ? withdrawn(document.inputs, edits) : document.inputs;
  const answer = await analyst
    .callOn({ ...jobOf(state), inputs: before }, "fit", "measure", table)
    .catch(problemsOf);
  const goal = presentGoal();
  if (latest !== table || useStore.getState().opening !== opening || !goal) return;
  if (useStore.getState().document !== document) return take(table, edits);
  if (!("observed" in answer))
    return usePending.setState({ pending: { table, problems: answer, edits } });

  const { observed, inputs: given, notes } = answer;
  const { free, sigma: earlier, result } = goal.setup;
  const isTyped = edits && earlier && elementCount(earlier.tensor.shape) === 1;
  const sigma = answer.sigma ?? (isTyped && earlier !== edits.sigma ? earlier : undefined);
  loaded.set(observed, { table, sigma: answer.sigma, given, before });
  usePending.setState({ pending: undefined });
  edit(() => ({
    ...assigned({ ...document, inputs: before }, answer),
    fit: { free, result: edits ? result : table.result.name, observed, sigma },
  }));
  for (const message of notes) notify({ severity: "note", message, until: "edit" });
}

/** Says whether the files were measurements. If not, they are for the inputs. */
export async function loadTable(files: readonly (File | InputFile)[]): Promise<boolean> {
  await settled();
  const goal = presentGoal();
  if (!goal || goal.isLikelihood) return false;
  const { opening } = useStore.getState();
  const label = files.length === 1 ? files[0].name : `${files.length} files`;
  const free = goal.setup.free.map(({ name }) => name);
  const reading = analyst.call("fit", "readTable", files, label, goal.result, free);
  const table = await working(`Reading ${label}`, reading);
  if (useStore.getState().opening !== opening) {
    throw new Error(`Another model opened while ${label} was read. Load it again.`);
  }
  if (table) await take(table, undefined);
  return table !== undefined;
}

/** The column that had the role loses it. */
export async function setRole(index: number, role: Role): Promise<void> {
  const { document } = useStore.getState();
  const { pending } = usePending.getState();
  const table = pending?.table ?? tableOf(document);
  if (!table) return;
  const columns = table.columns.map((column, i) =>
    i === index
      ? { ...column, role }
      : column.role === role
        ? { ...column, role: "unused" }
        : column,
  );
  await take({ ...table, columns }, pending ? pending.edits : loadedIn(document));
}

/** Lets go of the table that is waiting, or else of the measurements. */
export function removeTable(): void {
  if (usePending.getState().pending) usePending.setState({ pending: undefined });
  else changeSetup({ observed: undefined, sigma: undefined });
}
