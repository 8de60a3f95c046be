import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { create } from "zustand";
import { ProblemList } from "../problems/ProblemList.tsx";
import type { Source } from "../store/document.ts";
import { useStore, working } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { chooseFiles } from "../ui/choose.ts";
import { formatCount } from "../ui/format.ts";
import { Select } from "../ui/Select.tsx";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { DiffTable } from "./DiffTable.tsx";

const useDiff = create<{ against: "refined" | "opened" | "file"; file?: Source }>(() => ({
  against: "refined",
}));

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) useDiff.setState(useDiff.getInitialState(), true);
});

async function compareWithFile(files: File[]): Promise<void> {
  const { opening } = useStore.getState();
  const opened = await working(
    `Reading ${files[0].name}`,
    analyst.call("open", "readFiles", files),
  );
  if (!opened) throw new Error(`${files[0].name} holds arrays. Choose a module to compare with.`);
  if (useStore.getState().opening !== opening) return;
  useDiff.setState({ against: "file", file: opened.source });
}

/** What the worker holds to compare with. */
let sent: Source | undefined;

/** Two modules by structure: the names of values, and locations, do not count. */
export default function Diff(): ReactNode {
  const { against, file } = useDiff();
  const sizing = useStore((state) => state.sizing);
  const other = useStore(
    (state) => ({ refined: undefined, opened: state.opening.document.source, file })[against],
  );
  const [page, setPage] = useState(0);
  const { value, problems } = useAnswer(async () => {
    if (other !== sent) {
      sent = undefined;
      await analyst.call("diff", "compareWith", other);
      sent = other;
    }
    return analyst.call("diff", "page", page);
  }, [sizing, other, page]);
  const counts = (["changed", "removed", "added"] as const).map(
    (kind) => `${formatCount(value?.counts[kind] ?? 0)} ${kind}`,
  );
  return (
    <div className="pane">
      <div className="toolbar ruled diff-bar">
        <Select
          label="Modules to compare"
          value={against}
          options={[
            ["refined", "Source → refined"],
            ["opened", "As opened → source"],
            ...(file ? [["file", `${file.name} → source`] as const] : []),
          ]}
          onChange={(next) => useDiff.setState({ against: next })}
        />
        <button onClick={() => chooseFiles(compareWithFile)}>Another file…</button>
        <span className="muted spacer" role="status">
          {value && (value.lines.length > 0 ? counts.join(", ") : "The same structure")}
        </span>
        {value && value.pages > 1 && (
          <span className="row">
            <IconButton
              icon={ChevronLeft}
              label="Earlier differences"
              disabled={value.page === 0}
              onClick={() => setPage(value.page - 1)}
            />
            {value.page + 1} / {value.pages}
            <IconButton
              icon={ChevronRight}
              label="Later differences"
              disabled={value.page === value.pages - 1}
              onClick={() => setPage(value.page + 1)}
            />
          </span>
        )}
      </div>
      <ProblemList problems={problems?.slice(0, 3) ?? []} />
      <div
        className="fill scroll"
        key={value?.page}
        tabIndex={0}
        role="group"
        aria-label="Differences"
      >
        <DiffTable lines={value?.lines ?? []} />
      </div>
    </div>
  );
}
