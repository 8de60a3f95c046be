// Keeps the open model in the browser's storage, and the way back to the ones before it.
import { create } from "zustand";
import { flushEdits } from "../run/control.ts";
import type { Document } from "../store/document.ts";
import { problemsOf } from "../store/problem.ts";
import {
  attempt,
  beginOpening,
  notify,
  openDocument,
  type State,
  useStore,
} from "../store/store.ts";
import type { Saved } from "./database.ts";

/** One model that this tab has had open. */
interface Slot {
  document: Document;
  /** What needs no saving: the last that was saved, or an example as it came. */
  safe: Document | undefined;
  saved: Saved | undefined;
  readonly example: string | undefined;
}

/** Which saved model this tab shows, so that each of two tabs reloads its own. */
const KEY = "refinery.document";
const PAUSE_MS = 150;
/** Older ones are still among the recent models. */
const MAX_EARLIER = 5;

export const useSaving = create<{ earlier: readonly Slot[]; unsaved: boolean }>(() => ({
  earlier: [],
  unsaved: false,
}));

const database = () => import("./database.ts");
const waiting = new Set<Slot>();
let current: Slot | undefined;
/** The slot of the document that is about to open, when it has one already. */
let incoming: Slot | undefined;
let saving = false;
let complained: Slot | undefined;

/** A reload must come back to this model, and not to the link that it once came from. */
function remember({ saved, example }: Slot): void {
  if (saved) sessionStorage.setItem(KEY, saved.entry.id);
  const hash = saved || !example ? "" : `#example=${example}`;
  if (location.hash !== hash)
    history.replaceState(null, "", location.pathname + location.search + hash);
}

function complain(slot: Slot, error: unknown): void {
  if (complained === slot) return;
  complained = slot;
  const full = error instanceof DOMException && error.name === "QuotaExceededError";
  const cause = full
    ? "The browser's storage is full. Remove some recent models, or download this one."
    : `${problemsOf(error)[0].message} Download it to keep it.`;
  const keep = async () => (await import("./downloads.ts")).downloadDraft(slot.document);
  notify({
    severity: "error",
    message: `“${slot.document.title}” is not saved. ${cause}`,
    actions: [{ label: "Download a bundle", run: () => attempt(keep()) }],
  });
}

/** Writes one model at a time, and skips the states that a drag passed meanwhile. */
async function drain(): Promise<void> {
  saving = true;
  for (const slot of waiting) {
    waiting.delete(slot);
    const { document } = slot;
    try {
      slot.saved = await (await database()).save(document, slot.saved);
      slot.safe = document;
      complained = undefined;
      if (slot === current) remember(slot);
    } catch (error) {
      complain(slot, error);
    }
    useSaving.setState({ unsaved: current?.safe !== current?.document });
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  saving = false;
}

function follow({ document, opened, example }: State, before: State): void {
  if (opened !== before.opened) {
    const { earlier } = useSaving.getState();
    const back = incoming !== undefined && incoming === earlier.at(-1);
    useSaving.setState({
      earlier: back
        ? earlier.slice(0, -1)
        : [...earlier, ...(current ? [current] : [])].slice(-MAX_EARLIER),
    });
    current = incoming ?? {
      document,
      safe: example ? document : undefined,
      saved: undefined,
      example,
    };
    incoming = undefined;
    if (current.safe) remember(current);
  } else if (!current || document === before.document) return;
  current.document = document;
  const unsaved = current.safe !== document;
  useSaving.setState({ unsaved });
  if (unsaved) waiting.add(current);
  if (!saving) void drain();
}

function reopen(slot: Slot): void {
  incoming = slot;
  openDocument(slot.document);
}

export async function openSaved(id: string): Promise<void> {
  const isLatest = beginOpening();
  const found = await (await database()).load(id);
  if (!found) throw new Error("That model has been removed, perhaps in another tab.");
  if (isLatest()) reopen({ ...found, safe: found.document, example: undefined });
}

/** This tab's model, or in a new tab the one saved last. */
export async function reopenLast(): Promise<void> {
  const all = await (await database()).entries();
  const entry = all.find(({ id }) => id === sessionStorage.getItem(KEY)) ?? all.at(0);
  if (entry) await openSaved(entry.id);
}

export function canGoBack(): boolean {
  return useSaving.getState().earlier.length > 0;
}

/** Undoes the opening of the model in view. */
export function goBack(): void {
  flushEdits();
  const slot = useSaving.getState().earlier.at(-1);
  beginOpening();
  if (slot) reopen(slot);
}

export function startSaving(): void {
  useStore.subscribe(follow);
  addEventListener("visibilitychange", flushEdits);
  // A page that is closing cannot finish a write, so the browser asks first.
  addEventListener("beforeunload", (event) => {
    flushEdits();
    if (useSaving.getState().unsaved || waiting.size > 0) event.preventDefault();
  });
}
