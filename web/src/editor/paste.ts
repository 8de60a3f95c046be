import { editLarge, openText } from "../open/open.ts";
import { attempt } from "../store/store.ts";
import type { Editor } from "./monaco.ts";
import { flushTyping } from "./sync.ts";

/** A longer paste may hold weights, which must not reach the editor. */
const LARGE = 1 << 14;

/** A whole module takes the open one's place, wherever the cursor is. Anything else is an edit. */
export function takePastes(editor: Editor): () => void {
  function onPaste(event: ClipboardEvent) {
    const model = editor.getModel();
    const selection = editor.getSelection();
    const text = event.clipboardData?.getData("text/plain");
    if (!editor.hasTextFocus() || !model || !selection || !text) return;
    const start = model.getOffsetAt(selection.getStartPosition());
    const end = model.getOffsetAt(selection.getEndPosition());
    const replacesAll = end - start === model.getValueLength();
    const whole =
      text.includes("func.func") && /(^|\n|\\n|['"])module\b[^\n]{0,2000}?\{/.test(text);
    if (!replacesAll && !whole && text.length < LARGE) return;
    event.preventDefault();
    event.stopPropagation();
    flushTyping();
    if (replacesAll || whole) return attempt(openText(text, true));
    const before = model.getValue();
    attempt(editLarge(before.slice(0, start) + text + before.slice(end)));
  }
  addEventListener("paste", onPaste, { capture: true });
  return () => removeEventListener("paste", onPaste, { capture: true });
}
