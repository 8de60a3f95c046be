import { liftIfTyped } from "../lift/typed.ts";
import { holdDraft } from "../store/drafts.ts";
import { bursts } from "../store/history.ts";
import { attempt, during, setText, type State, useStore } from "../store/store.ts";
import { changedPart } from "./changed-part.ts";
import { type Editor, monaco } from "./monaco.ts";

/** Reading a large module takes a while, so it waits for a pause in the typing. */
const pauseFor = (length: number) => Math.min(40 + length / 5000, 600);

let pending: (() => void) | undefined;

/** Whether the editor holds typing that the store has not seen. */
export function isAhead(): boolean {
  return pending !== undefined;
}

export function flushTyping(): void {
  pending?.();
}

/**
 * Keeps the editor's text and the store's the same, and the editor where it is asked to be.
 * Monaco's own undo is never reached: app/undo.ts takes its keys.
 */
export function followStore(editor: Editor): () => void {
  const model = editor.getModel()!;
  let text = useStore.getState().document.source.text;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let applying = false;
  const typing = bursts();

  function forgetTyping() {
    clearTimeout(timer);
    pending = undefined;
  }

  function replace(next: string) {
    model.setValue(next);
    // Offsets in the store's text are then offsets in the editor's.
    model.setEOL(monaco.editor.EndOfLineSequence.LF);
    editor.setScrollPosition({ scrollTop: 0, scrollLeft: 0 });
  }

  /** Changes only what differs, so that breakpoints stay, and shows the place. */
  function amend(next: string) {
    const { start, end, text } = changedPart(model.getValue(), next.replace(/\r\n?/g, "\n"));
    const range = monaco.Range.fromPositions(model.getPositionAt(start), model.getPositionAt(end));
    model.applyEdits([{ range, text }]);
    const place = model.getPositionAt(text.includes("\n") ? start : start + text.length);
    editor.setPosition(place);
    editor.revealPositionInCenterIfOutsideViewport(place);
  }

  function take(next: string, how: (next: string) => void) {
    forgetTyping();
    text = next;
    applying = true;
    how(next);
    applying = false;
  }

  let shownUnseen = false;
  function show({ revealed, sourceTab }: State) {
    shownUnseen = sourceTab !== "source" && !revealed?.select;
    if (!revealed) return;
    // The tab that holds the editor may be coming into view in this same update.
    requestAnimationFrame(() => {
      if (model.isDisposed()) return;
      editor.layout();
      const line = revealed.startLineNumber;
      if (revealed.quietly && !revealed.select)
        return editor.setScrollTop(editor.getTopForLineNumber(line));
      editor.setSelection(
        revealed.quietly || revealed.endLineNumber > line
          ? monaco.Range.collapseToStart(revealed)
          : revealed,
      );
      editor.revealPositionInCenterIfOutsideViewport({
        lineNumber: line,
        column: revealed.startColumn,
      });
      if (!revealed.quietly) editor.focus();
    });
  }

  take(text, replace);
  show(useStore.getState());
  editor.onDidChangeModelContent(() => {
    if (applying) return;
    clearTimeout(timer);
    const gesture = typing();
    pending = () => {
      forgetTyping();
      text = model.getValue(monaco.editor.EndOfLinePreference.LF);
      during(gesture, () => setText(text));
      attempt(liftIfTyped(gesture));
    };
    timer = setTimeout(pending, pauseFor(model.getValueLength()));
  });
  editor.onDidBlurEditorText(flushTyping);
  editor.onDidChangeCursorPosition(({ position }) => {
    if (!applying)
      useStore.setState({ cursor: { line: position.lineNumber, column: position.column } });
  });
  const unregister = holdDraft(flushTyping);
  const unsubscribe = useStore.subscribe((state, before) => {
    const next = state.document.source.text;
    const fresh = state.opened !== before.opened;
    if (fresh || next !== text) take(next, fresh ? replace : amend);
    // A hidden editor cannot scroll, so it does so when its tab comes back.
    const back = state.sourceTab === "source" && before.sourceTab !== "source";
    const isAtCursor =
      state.revealed?.select && state.cursor?.line === state.revealed.startLineNumber;
    if (state.revealed !== before.revealed || (back && (shownUnseen || isAtCursor))) show(state);
  });
  return () => {
    flushTyping();
    unregister();
    unsubscribe();
  };
}
