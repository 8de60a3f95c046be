import { flushBeforeRun } from "../run/control.ts";
import { setText, type State, useStore } from "../store/store.ts";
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

/** Keeps the editor's text and the store's the same, and the editor where it is asked to be. */
export function followStore(editor: Editor): () => void {
  const model = editor.getModel()!;
  let text = useStore.getState().document.source.text;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let applying = false;

  function forgetTyping() {
    clearTimeout(timer);
    pending = undefined;
  }

  function replace(next: string, undoable: boolean) {
    forgetTyping();
    text = next;
    applying = true;
    if (undoable) {
      const view = editor.saveViewState();
      model.pushStackElement();
      model.pushEditOperations(null, [{ range: model.getFullModelRange(), text }], () => null);
      model.pushStackElement();
      editor.restoreViewState(view);
    } else {
      model.setValue(text);
      editor.setScrollPosition({ scrollTop: 0, scrollLeft: 0 });
    }
    applying = false;
  }

  function show({ revealed }: State) {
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

  // With nothing of its own to undo, Ctrl+Z goes back to the model before.
  const markPristine = () =>
    (editor.getContainerDomNode().dataset.pristine = String(!model.canUndo()));
  editor.onDidChangeModelContent(() => queueMicrotask(() => model.isDisposed() || markPristine()));
  replace(text, false);
  show(useStore.getState());
  editor.onDidChangeModelContent(() => {
    if (applying) return;
    clearTimeout(timer);
    pending = () => {
      forgetTyping();
      text = model.getValue(monaco.editor.EndOfLinePreference.LF);
      setText(text);
    };
    timer = setTimeout(pending, pauseFor(model.getValueLength()));
  });
  editor.onDidBlurEditorText(flushTyping);
  editor.onDidChangeCursorPosition(({ position }) => {
    if (!applying)
      useStore.setState({ cursor: { line: position.lineNumber, column: position.column } });
  });
  const unregister = flushBeforeRun(flushTyping);
  const unsubscribe = useStore.subscribe((state, before) => {
    const next = state.document.source.text;
    const fresh = state.opened !== before.opened;
    if (fresh || next !== text) replace(next, !fresh);
    // A hidden editor cannot scroll, so it does so when its tab comes back.
    const back = state.sourceTab === "source" && before.sourceTab !== "source";
    if (state.revealed !== before.revealed) show(state);
    else if (
      back &&
      state.revealed?.select &&
      state.cursor?.line === state.revealed.startLineNumber
    )
      show(state);
  });
  return () => {
    flushTyping();
    unregister();
    unsubscribe();
  };
}
