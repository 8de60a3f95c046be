// Fields and the editor hold typing back for a moment. Whatever reads or replaces the document
// first has them hand it over.
const drafts = new Set<() => void>();

/** Returns how to unregister. */
export function holdDraft(flush: () => void): () => void {
  drafts.add(flush);
  return () => drafts.delete(flush);
}

/** Puts what is half typed into the store. */
export function flushEdits(): void {
  for (const flush of drafts) flush();
}
