import { CornerUpLeft, Trash2 } from "lucide-react";
import { Popover } from "radix-ui";
import { type ReactNode, useState } from "react";
import { attempt, useStore } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { useAnswer } from "../worker/useAnswer.ts";
import {
  emptyBin,
  openSaved,
  recentModels,
  returnTo,
  type Row,
  setRemoved,
  useSaving,
} from "./autosave.ts";

const FIRST_ROWS = 12;
const PLACES = { here: "Open here", elsewhere: "In another tab" };

function Model({ row, onRemove }: { row: Row; onRemove: (removed: boolean) => void }): ReactNode {
  const { id, title, savedAt, detail, removed, shown } = row;
  const time = new Date(savedAt).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return (
    <div className="recent-row">
      <Popover.Close className="quiet" disabled={removed} onClick={() => attempt(openSaved(id))}>
        <span className="clip">{title}</span>{" "}
        <small className="muted clip" title={detail}>
          {[shown ? PLACES[shown] : time, detail].filter(Boolean).join(" · ")}
        </small>
      </Popover.Close>
      {removed && (
        <button aria-label={`Restore ${title}`} onClick={() => onRemove(false)}>
          Restore
        </button>
      )}
      <IconButton
        icon={Trash2}
        label={`Move ${title} to the bin`}
        disabled={removed || shown !== undefined}
        onClick={() => onRemove(true)}
      />
    </div>
  );
}

export function Recent(): ReactNode {
  const unsaved = useSaving((state) => state.unsaved);
  const last = useStore(({ history, opening }) =>
    history.past.findLast((moment) => moment.opening !== opening),
  );
  const [all, setAll] = useState(false);
  /** These keep their place, so that the second of two clicks meets no other model's bin. */
  const [touched, setTouched] = useState<readonly string[]>([]);
  const { value: rows, problems } = useAnswer(recentModels, [unsaved, touched]);
  const listed = rows?.filter(({ id, removed }) => !removed || touched.includes(id)) ?? [];
  const binned = rows?.filter(({ removed }) => removed) ?? [];
  const change = (task: Promise<void>, ...ids: string[]) =>
    attempt(task.then(() => setTouched((others) => [...others, ...ids])));
  const model = (row: Row) => (
    <Model
      key={row.id}
      row={row}
      onRemove={(removed) => change(setRemoved(row.id, removed), row.id)}
    />
  );
  return (
    <div className="recent">
      {last && (
        <Popover.Close onClick={() => returnTo(last.opening)}>
          <CornerUpLeft aria-hidden />
          <span className="clip">Back to {last.document.title}</span>
        </Popover.Close>
      )}
      <h2>Saved in this browser</h2>
      {problems && <p className="error">{problems[0].message}</p>}
      {rows && listed.length === 0 && (
        <p className="muted">Models appear here once you open or change them.</p>
      )}
      {listed.slice(0, all ? undefined : FIRST_ROWS).map(model)}
      {!all && listed.length > FIRST_ROWS && (
        <button onClick={() => setAll(true)}>Show all {listed.length}</button>
      )}
      {binned.length > 0 && (
        <details>
          <summary>In the bin: {binned.length}</summary>
          {binned.filter((row) => !listed.includes(row)).map(model)}
          <button className="error" onClick={() => change(emptyBin())}>
            Empty the bin for good
          </button>
        </details>
      )}
    </div>
  );
}
