import { useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { type Editor, monaco } from "./monaco.ts";
import { isAhead } from "./sync.ts";
import type { Hint } from "./worker.ts";

/** Lines beyond the screen that get hints too, so that scrolling does not uncover bare ones. */
const MARGIN = 40;

function decoration({
  line,
  column,
  text,
  size,
  selected,
}: Hint): monaco.editor.IModelDeltaDecoration {
  return {
    range: new monaco.Range(line, column, line, column),
    options: {
      showIfCollapsed: true,
      after: {
        // A hint with ordinary spaces would be drawn as several boxes.
        content: text.replaceAll(" ", "\u00a0"),
        inlineClassName: selected ? "hint hint-selected" : size ? "hint hint-size" : "hint",
        inlineClassNameAffectsLetterSpacing: true,
        cursorStops: monaco.editor.InjectedTextCursorStops.Left,
      },
    },
  };
}

/** Shows each value's shape beside its name. Only the lines in view are asked for. */
export function showHints(editor: Editor): () => void {
  const model = editor.getModel()!;
  const decorations = editor.createDecorationsCollection();
  let covered = [0, 0];
  let asking = false;
  let again = false;

  function visible(): [number, number] {
    const ranges = editor.getVisibleRanges();
    return [ranges[0]?.startLineNumber ?? 1, ranges.at(-1)?.endLineNumber ?? 1];
  }

  async function refresh(): Promise<void> {
    again = asking;
    if (asking || isAhead()) return;
    asking = true;
    const version = model.getVersionId();
    const [first, last] = visible();
    const lines = [Math.max(first - MARGIN, 1), last + MARGIN] as const;
    const { selectedDimension } = useStore.getState();
    // A module that cannot be read has its problems reported already.
    const hints = await analyst
      .call("editor", "hints", ...lines, selectedDimension)
      .catch(() => []);
    asking = false;
    if (model.isDisposed()) return;
    if (model.getVersionId() === version) {
      decorations.set(hints.map(decoration));
      covered = [...lines];
    }
    if (again) await refresh();
  }

  function onMove() {
    const [first, last] = visible();
    const near =
      (covered[0] > 1 && first < covered[0] + MARGIN / 2) || last > covered[1] - MARGIN / 2;
    if (near) void refresh();
  }
  editor.onDidScrollChange(onMove);
  editor.onDidLayoutChange(onMove);
  void refresh();
  return useStore.subscribe((state, before) => {
    if (state.sizing !== before.sizing || state.selectedDimension !== before.selectedDimension) {
      void refresh();
    }
  });
}
