// Keeps each model that this tab has had open in the browser's storage. A saved model is changed in
// place only by the tab that has its latest version, and only while no other tab shows it.
import { create } from "zustand";
import { upgraded } from "../open/upgrade.ts";
import { type Document, own } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import type { Opening } from "../store/history.ts";
import { problemsOf } from "../store/problem.ts";
import {
  attempt,
  beginOpening,
  dismiss,
  enter,
  type Notice,
  notify,
  type State,
  useStore,
} from "../store/store.ts";
import type { Entry, Saved } from "./database.ts";
import { shownElsewhere, showHere } from "./presence.ts";

/** How one opened model stands with the storage. */
interface Slot {
  readonly opening: Opening;
  document: Document;
  /** The version that `saved` holds. */
  stored?: Document | undefined;
  saved?: Saved | undefined;
  /** How it came by `saved`. A twin is other work with the same content, and is never changed. */
  claim?: "written" | "loaded" | "twin" | undefined;
  complaint?: Notice | undefined;
}

/** Which saved model this tab shows, so that each of two tabs reloads its own. */
const KEY = "refinery.document";
const PAUSE_MS = 150;

export const useSaving = create(() => ({ unsaved: false }));

const database = () => import("./database.ts");
const slots = new WeakMap<Opening, Slot>();
const waiting = new Set<Slot>();
let draining: Promise<void> | undefined;

function slotOf(opening: Opening): Slot {
  const slot = slots.get(opening) ?? { opening, document: opening.document };
  slots.set(opening, slot);
  return slot;
}

const current = (): Slot => slotOf(useStore.getState().opening);

/** An example as it came needs no saving: its address brings it back. */
function isExample({ opening, document, saved }: Slot): boolean {
  return opening.example !== undefined && document === opening.document && !saved;
}

const isUnsaved = (slot: Slot): boolean => slot.stored !== slot.document && !isExample(slot);

/** Names the document in view across a reload. Undefined while it is unsaved. */
export function savedVersion(): string | undefined {
  const slot = current();
  return isUnsaved(slot) ? undefined : (slot.saved?.entry.revision ?? slot.opening.example);
}

/** A reload must come back to the model in view, and not to the link that it once came from. */
function announce(): void {
  const slot = current();
  useSaving.setState({ unsaved: isUnsaved(slot) });
  showHere(slot.saved?.entry.id);
  if (slot.saved) sessionStorage.setItem(KEY, slot.saved.entry.id);
  else if (!isExample(slot)) return;
  const hash = slot.saved ? "" : `#example=${slot.opening.example}`;
  if (location.hash !== hash) {
    history.replaceState(null, "", location.pathname + location.search + hash);
  }
}

function complain(slot: Slot, error: unknown): void {
  if (slot.complaint) return;
  const full = error instanceof DOMException && error.name === "QuotaExceededError";
  const cause = full
    ? "The browser's storage is full. Remove some recent models and empty the bin, or download this one."
    : `${problemsOf(error)[0].message} Download it to keep it.`;
  const keep = async () => (await import("./downloads.ts")).downloadDraft(slot.document);
  slot.complaint = {
    severity: "error",
    message: `“${slot.document.title}” is not saved. ${cause}`,
    actions: [{ label: "Download a bundle", run: () => attempt(keep()) }],
    until: "withdrawn",
  };
  notify(slot.complaint);
}

/** The history ends with the tab, so the version that has the arrays of a link stays saved. */
function givesUpData({ opening, stored, document }: Slot): boolean {
  return Object.entries(opening.document.inputs).some(
    ([name, choice]) =>
      choice.kind === "array" &&
      own(stored?.inputs ?? {}, name) === choice &&
      own(document.inputs, name)?.kind !== "array",
  );
}

async function mayChange(slot: Slot): Promise<boolean> {
  const { saved, claim } = slot;
  if (!saved || claim === "twin" || givesUpData(slot)) return false;
  const elsewhere = await shownElsewhere();
  return elsewhere ? !elsewhere.has(saved.entry.id) : claim === "written";
}

async function store(slot: Slot): Promise<void> {
  if (isExample(slot)) return;
  const { document, saved } = slot;
  const db = await database();
  const held = saved && (await db.holds(saved));
  if (held && document === slot.stored) return;
  const inPlace = held && (await mayChange(slot));
  const twin = inPlace ? undefined : await db.findTwin(document);
  if (twin) await db.mark(twin.entry.id, { savedAt: Date.now() });
  slot.saved = twin ?? (await db.save(document, inPlace ? saved : undefined));
  slot.claim = twin ? "twin" : "written";
  slot.stored = document;
}

/** Writes one model at a time, and skips the states that a drag passed meanwhile. */
async function drain(): Promise<void> {
  for (const slot of waiting) {
    waiting.delete(slot);
    try {
      await store(slot);
      if (slot.complaint) dismiss(slot.complaint);
      slot.complaint = undefined;
    } catch (error) {
      complain(slot, error);
    }
    announce();
    if (waiting.has(slot)) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
  draining = undefined;
}

/** Resolves once every model is in the storage, or has been reported as not. */
export function saveNow(): Promise<void> {
  waiting.add(current());
  return (draining ??= drain());
}

function follow({ document, opening }: State, before: State): void {
  if (document === before.document && opening === before.opening) return;
  slotOf(opening).document = document;
  announce();
  void saveNow();
}

/** Brings back a model that this tab has had open, as it was left. */
export function returnTo(opening: Opening): void {
  beginOpening();
  enter({ opening, document: slotOf(opening).document });
}

export async function openSaved(id: string): Promise<void> {
  const isLatest = beginOpening();
  await draining;
  const found = await (await database()).load(id);
  if (!found) throw new Error("That model has been removed, perhaps in another tab.");
  const { saved } = found;
  const document = await upgraded(found.document);
  if (!isLatest()) return;
  const { opening, history } = useStore.getState();
  const known = [opening, ...history.past.map((moment) => moment.opening)].find(
    (each) => slotOf(each).saved?.entry.revision === saved.entry.revision,
  );
  const slot = slotOf(known ?? { document, restored: true });
  if (!known) Object.assign(slot, { stored: document, saved, claim: "loaded" });
  returnTo(slot.opening);
}

/** This tab's model, or in a new tab the one saved last. */
export async function reopenLast(): Promise<void> {
  const all = await (await database()).entries();
  const mine = all.find(({ id }) => id === sessionStorage.getItem(KEY));
  const entry = mine ?? all.find(({ removed }) => !removed);
  if (entry) await openSaved(entry.id);
}

export interface Row extends Entry {
  /** Where it is open. Such a model stays out of the bin. */
  readonly shown: "here" | "elsewhere" | undefined;
}

export async function recentModels(): Promise<Row[]> {
  const elsewhere = await shownElsewhere();
  return (await (await database()).entries()).map((entry) => {
    const isHere = entry.id === current().saved?.entry.id;
    return {
      ...entry,
      shown: isHere ? "here" : elsewhere?.has(entry.id) ? "elsewhere" : undefined,
    };
  });
}

export async function setRemoved(id: string, removed: boolean): Promise<void> {
  await (await database()).mark(id, { removed });
}

export async function emptyBin(): Promise<void> {
  await (await database()).emptyBin();
  // There may now be room for what did not fit.
  await saveNow();
}

export function startSaving(): void {
  useStore.subscribe(follow);
  addEventListener("visibilitychange", flushEdits);
  // A page that is closing cannot finish a write, so the browser asks first.
  addEventListener("beforeunload", (event) => {
    flushEdits();
    const { opening, opened, history } = useStore.getState();
    const models = [opening, ...[...history.past, ...history.future].map((each) => each.opening)];
    if (opened > 0 && models.map(slotOf).some(isUnsaved)) event.preventDefault();
  });
}
