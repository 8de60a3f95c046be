import { type Document, fromParts, type Part, partBytes, toParts } from "@refinery/workspace";
import { type DBSchema, type IDBPDatabase, openDB } from "idb";

// Each saved document is stored as the files of its bundle, so one reader and one set of
// migrations serve both. Later releases must open this layout: see docs/compatibility.md.

export interface Entry {
  readonly id: string;
  readonly title: string;
  readonly savedAt: number;
  /** Changes at each save, so that a tab can tell that another has written since. */
  readonly revision: string;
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

/** `crypto.randomUUID` is missing on pages served over plain http. */
const randomId = (): string => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** Storing a view would store all of the buffer behind it. */
function compact(bytes: Uint8Array): Uint8Array {
  return bytes.length === bytes.buffer.byteLength ? bytes : bytes.slice();
}

/** Writes what changed since `saved`. If another tab has written there since, this makes a copy. */
export async function save(document: Document, saved: Saved | undefined): Promise<Saved> {
  const parts = toParts(document);
  const transaction = (await database()).transaction(["documents", "files"], "readwrite");
  const [documents, files] = [
    transaction.objectStore("documents"),
    transaction.objectStore("files"),
  ];
  const write = async (): Promise<Saved> => {
    const stored = saved && (await documents.get(saved.entry.id));
    const base = stored && stored.revision === saved?.entry.revision ? saved : undefined;
    const id = base?.entry.id ?? randomId();
    const entry = { id, title: document.title, savedAt: Date.now(), revision: randomId() };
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

export async function readFiles(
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
export function heldParts(
  document: Document,
  files: ReadonlyMap<string, Uint8Array>,
): Map<string, Part> {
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

/** Newest first. */
export async function entries(): Promise<Entry[]> {
  return (await (await database()).getAll("documents")).sort((a, b) => b.savedAt - a.savedAt);
}

export async function remove(id: string): Promise<void> {
  const transaction = (await database()).transaction(["documents", "files"], "readwrite");
  await Promise.all([
    transaction.objectStore("documents").delete(id),
    transaction.objectStore("files").delete(filesOf(id)),
    transaction.done,
  ]);
}
