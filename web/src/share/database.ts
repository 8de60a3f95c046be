import { type Document, fromParts, type Part, partBytes, toParts } from "@refinery/workspace";
import { type DBSchema, type IDBPDatabase, openDB } from "idb";
import { detailOf } from "./detail.ts";
import { randomId } from "./presence.ts";

// Each saved document is stored as the files of its bundle, so one reader and one set of
// migrations serve both. Later releases must open this layout: see docs/reference/bundle-format.md.

export interface Entry {
  readonly id: string;
  readonly title: string;
  readonly savedAt: number;
  /** Changes at each save, so that a tab can tell that another has written since. */
  readonly revision: string;
  /** What tells it from others of its title. */
  readonly detail?: string | undefined;
  /** In the bin, from where it can be restored. */
  readonly removed?: boolean | undefined;
}

interface Schema extends DBSchema {
  documents: { key: string; value: Entry };
  files: { key: [id: string, path: string]; value: Uint8Array };
}

/** What a tab knows to be in the database. */
export interface Saved {
  readonly entry: Entry;
  readonly parts: ReadonlyMap<string, Part>;
}

let connection: Promise<IDBPDatabase<Schema>> | undefined;

function database(): Promise<IDBPDatabase<Schema>> {
  connection ??= openDB<Schema>("refinery", 1, {
    upgrade(db) {
      db.createObjectStore("documents", { keyPath: "id" });
      db.createObjectStore("files");
    },
    // A later release, in another tab, is waiting to upgrade the database.
    blocking(_, __, event) {
      (event.target as IDBDatabase).close();
      connection = undefined;
    },
    terminated: () => (connection = undefined),
  });
  return connection;
}

const filesOf = (id: string): IDBKeyRange => IDBKeyRange.bound([id], [id, []]);

/** Storing a view would store all of the buffer behind it. */
function compact(bytes: Uint8Array): Uint8Array {
  return bytes.length === bytes.buffer.byteLength ? bytes : bytes.slice();
}

function isCurrent({ entry }: Saved, stored: Entry | undefined): boolean {
  return stored?.revision === entry.revision && !stored.removed;
}

/** Whether the database still holds what this tab last saw there. */
export async function holds(saved: Saved): Promise<boolean> {
  return isCurrent(saved, await (await database()).get("documents", saved.entry.id));
}

/** Writes what changed since `saved`. If that has been changed or removed since, makes a copy. */
export async function save(document: Document, saved: Saved | undefined): Promise<Saved> {
  const parts = toParts(document);
  const transaction = (await database()).transaction(["documents", "files"], "readwrite");
  const [documents, files] = [
    transaction.objectStore("documents"),
    transaction.objectStore("files"),
  ];
  const write = async (): Promise<Saved> => {
    const stored = saved && (await documents.get(saved.entry.id));
    const base = saved && isCurrent(saved, stored) ? saved : undefined;
    const id = base?.entry.id ?? randomId();
    const { title } = document;
    const detail = detailOf(document);
    const entry = { id, title, detail, savedAt: Date.now(), revision: randomId() };
    const changed = [...parts].filter(([path, part]) => base?.parts.get(path) !== part);
    const gone = [...(base?.parts.keys() ?? [])].filter((path) => !parts.has(path));
    await Promise.all([
      ...changed.map(([path, part]) => files.put(compact(partBytes(part)), [id, path])),
      ...gone.map((path) => files.delete([id, path])),
      documents.put(entry),
    ]);
    return { entry, parts };
  };
  const [result] = await Promise.all([
    write().catch((error: unknown) => {
      // Half a document must not be committed.
      if (!transaction.error) transaction.abort();
      throw error;
    }),
    transaction.done,
  ]);
  return result;
}

async function readFiles(
  id: string,
): Promise<{ entry: Entry; files: Map<string, Uint8Array> } | undefined> {
  const transaction = (await database()).transaction(["documents", "files"]);
  const store = transaction.objectStore("files");
  const [entry, keys, values] = await Promise.all([
    transaction.objectStore("documents").get(id),
    store.getAllKeys(filesOf(id)),
    store.getAll(filesOf(id)),
  ]);
  return entry && { entry, files: new Map(keys.map(([, path], i) => [path, values[i]])) };
}

/** The parts of `document` that the database already holds, under the same paths. */
function heldParts(document: Document, files: ReadonlyMap<string, Uint8Array>): Map<string, Part> {
  const held = new Map<string, Part>(files);
  for (const [path, part] of toParts(document)) {
    // Text is cheap to write again. Arrays were read from these very files.
    if (typeof part !== "string" && files.has(path)) held.set(path, part);
  }
  return held;
}

export async function load(id: string): Promise<{ document: Document; saved: Saved } | undefined> {
  const found = await readFiles(id);
  if (!found) return undefined;
  const document = fromParts(found.files);
  return { document, saved: { entry: found.entry, parts: heldParts(document, found.files) } };
}

/** A saved model with exactly this content. */
export async function findTwin(document: Document): Promise<Saved | undefined> {
  const parts = toParts(document);
  const db = await database();
  const matches = async (id: string) => {
    // The manifest comes first, so no array is read for a model that merely shares the title.
    for (const [path, part] of parts) {
      const stored = await db.get("files", [id, path]);
      const bytes = partBytes(part);
      if (stored?.length !== bytes.length || !stored.every((byte, i) => byte === bytes[i])) {
        return false;
      }
    }
    return true;
  };
  for (const entry of await entries()) {
    if (entry.title !== document.title || entry.removed) continue;
    if (await matches(entry.id)) return { entry, parts };
  }
  return undefined;
}

/** Newest first. */
export async function entries(): Promise<Entry[]> {
  return (await (await database()).getAll("documents")).sort((a, b) => b.savedAt - a.savedAt);
}

/** Changes how a model is listed, and none of its content. */
export async function mark(id: string, change: Pick<Partial<Entry>, "removed" | "savedAt">) {
  const { store, done } = (await database()).transaction("documents", "readwrite");
  const entry = await store.get(id);
  await Promise.all([entry && store.put({ ...entry, ...change }), done]);
}

export async function emptyBin(): Promise<void> {
  const transaction = (await database()).transaction(["documents", "files"], "readwrite");
  const removed = (await transaction.objectStore("documents").getAll()).filter((e) => e.removed);
  await Promise.all([
    ...removed.flatMap(({ id }) => [
      transaction.objectStore("documents").delete(id),
      transaction.objectStore("files").delete(filesOf(id)),
    ]),
    transaction.done,
  ]);
}
