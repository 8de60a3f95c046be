import { Redo2, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import { describeStep } from "../store/history.ts";
import { redo, undo, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";

export function UndoButtons(): ReactNode {
  const last = useStore((state) => {
    const from = state.history.past.at(-1);
    return from && describeStep(from, state);
  });
  const next = useStore((state) => {
    const to = state.history.future.at(-1);
    return to && describeStep(state, to);
  });
  return (
    <div className="header-history" role="group" aria-label="History">
      <IconButton
        icon={Undo2}
        label="Undo"
        title={last ? `Undo ${last} (Ctrl+Z)` : "Nothing to undo"}
        disabled={!last}
        onClick={undo}
      />
      <IconButton
        icon={Redo2}
        label="Redo"
        title={next ? `Redo ${next} (Ctrl+Shift+Z)` : "Nothing to redo"}
        disabled={!next}
        onClick={redo}
      />
    </div>
  );
}
