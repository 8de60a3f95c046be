import type { Document } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { redo, undo, useStore } from "../store/store.ts";

/** The field being typed in, and the document as it was when the typing began. */
let typed: { readonly field: EventTarget | null; readonly before: Document } | undefined;

/** Typing that is no part of the document, as in Find, is the browser's to undo. */
function hasOwnUndo(field: EventTarget | null): boolean {
  if (!(field instanceof Element)) return false;
  if (field.closest(".monaco-editor")) return field.closest(".find-widget") !== null;
  return (
    field.matches("input:not([type=range], [type=checkbox], [type=radio]), textarea") &&
    typed?.field === field &&
    typed.before === useStore.getState().document
  );
}

function onKeyDown(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  // On a Cyrillic or Greek layout the shortcuts are where a Latin one has them.
  const key = /^[ -~]$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const step = new Map([
    ["z", event.shiftKey ? redo : undo],
    ["y", redo],
  ]).get(key.toLowerCase());
  if (!step) return;
  flushEdits();
  if (hasOwnUndo(event.target)) return;
  event.preventDefault();
  event.stopPropagation();
  typed = undefined;
  step();
}

/** In the capture phase, so that the editor and the fields share the document's history. */
export function takeUndoKeys(): void {
  const onInput = ({ target }: Event) => {
    if (typed?.field !== target) typed = { field: target, before: useStore.getState().document };
  };
  addEventListener("input", onInput, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
}
