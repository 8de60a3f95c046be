import {
  type DebugState,
  doubtAbout,
  openDebugger,
  step,
  toggleBreak,
  useDebug,
  watchAt,
} from "../debug/state.ts";
import { useStore } from "../store/store.ts";
import { type Editor, monaco } from "./monaco.ts";

const { KeyCode, KeyMod } = monaco;

function wholeLine(line: number, options: monaco.editor.IModelDecorationOptions) {
  const stickiness = monaco.editor.TrackedRangeStickiness.NeverGrowsWhenTypingAtEdges;
  return {
    range: new monaco.Range(line, 1, line, 1),
    options: { isWholeLine: true, stickiness, ...options },
  };
}

function heldLine({ halt }: DebugState): number | undefined {
  return halt?.stack[halt.level]?.range?.startLineNumber;
}

/** Breakpoints in the gutter, the line that a run is held at, and clicks on values. */
export function showDebugger(editor: Editor): () => void {
  editor.updateOptions({ glyphMargin: true });
  const dots = editor.createDecorationsCollection();
  const marks = editor.createDecorationsCollection();

  function draw(state: DebugState, before?: DebugState) {
    if (state.breaks !== before?.breaks || state.idle !== before.idle) {
      dots.set(
        state.breaks.map((each) => {
          const doubt = doubtAbout(each, { ...state, halt: undefined });
          const kind = doubt
            ? " breakpoint-idle"
            : each.iteration === undefined
              ? ""
              : " breakpoint-once";
          return wholeLine(each.line, {
            glyphMarginClassName: `breakpoint${kind}`,
            glyphMarginHoverMessage: doubt ? { value: doubt } : null,
          });
        }),
      );
    }
    if (state.halt === before?.halt && state.watched === before?.watched) return;
    const line = heldLine(state);
    marks.set([
      ...(line ? [wholeLine(line, { className: "held-line" })] : []),
      ...(state.watched
        ? [{ range: state.watched.range, options: { className: "watched-value" } }]
        : []),
    ]);
    const range = state.halt?.stack[state.halt.level]?.range;
    if (range && state.halt !== before?.halt)
      useStore.setState({ revealed: { ...range, quietly: true, select: true } });
  }
  draw(useDebug.getState());

  // Breakpoints stay with their lines as the text above them changes.
  editor.onDidChangeModelContent(({ isFlush }) => {
    const { breaks } = useDebug.getState();
    const lines = dots.getRanges().map((range) => range.startLineNumber);
    if (isFlush || breaks.every(({ line }, i) => line === lines[i])) return;
    const moved = new Map(breaks.map((each, i) => [lines[i], { ...each, line: lines[i] }]));
    useDebug.setState({ breaks: [...moved.values()] });
  });

  function watchCursor() {
    const position = editor.getPosition();
    if (position) watchAt(position.lineNumber, position.column);
  }
  const isWatching = () =>
    useStore.getState().resultTab === "debug" && useDebug.getState().mode === "value";

  editor.onMouseUp(({ target }) => {
    if (target.type === monaco.editor.MouseTargetType.GUTTER_GLYPH_MARGIN) {
      return toggleBreak(target.position.lineNumber);
    }
    if (target.element?.classList.contains("hint")) openDebugger("value");
    if (isWatching() && editor.getSelection()?.isEmpty()) watchCursor();
  });

  const actions: [string, number, () => void][] = [
    ["Show This Value", KeyMod.Alt | KeyCode.Enter, () => (openDebugger("value"), watchCursor())],
    ["Toggle Breakpoint", KeyCode.F9, () => toggleBreak(editor.getPosition()?.lineNumber ?? 1)],
    ["Step Over", KeyCode.F10, () => step("over")],
  ];
  actions.forEach(([label, key, run], order) =>
    editor.addAction({
      id: label,
      label,
      keybindings: [key],
      contextMenuGroupId: "navigation",
      contextMenuOrder: 2 + order,
      run,
    }),
  );
  return useDebug.subscribe(draw);
}
