import { Trash2, Undo2 } from "lucide-react";
import { Popover } from "radix-ui";
import { type ReactNode, useState } from "react";
import { attempt } from "../store/store.ts";
import { IconButton } from "../ui/Button.tsx";
import { useAnswer } from "../worker/useAnswer.ts";
import { goBack, openSaved, useSaving } from "./autosave.ts";

const database = () => import("./database.ts");
const FIRST_ROWS = 12;

export function Recent(): ReactNode {
  const { earlier, unsaved } = useSaving();
  const [doomed, setDoomed] = useState<string>();
  const [all, setAll] = useState(false);
  const { value: entries, problems } = useAnswer(
    async () => (await database()).entries(),
    [unsaved, doomed],
  );
  const last = earlier.at(-1);
  const remove = async (id: string) => {
    await (await database()).remove(id);
    setDoomed(undefined);
  };
  return (
    <div className="recent">
      {last && (
        <Popover.Close title="Ctrl+Z" onClick={goBack}>
          <Undo2 aria-hidden />
          <span className="clip">Back to {last.document.title}</span>
        </Popover.Close>
      )}
      <h2>Saved in this browser</h2>
      {problems && <p className="error">{problems[0].message}</p>}
      {entries?.length === 0 && (
        <p className="muted">Models appear here once you open or change them.</p>
      )}
      {entries?.slice(0, all ? undefined : FIRST_ROWS).map(({ id, title, savedAt }) => (
        <div key={id} className="row">
          <Popover.Close className="quiet" onClick={() => attempt(openSaved(id))}>
            <span className="clip">{title}</span>{" "}
            <small className="muted">
              {new Date(savedAt).toLocaleString(undefined, {
                dateStyle: "medium",
                timeStyle: "short",
              })}
            </small>
          </Popover.Close>
          {doomed === id ? (
            <button className="error" autoFocus onClick={() => attempt(remove(id))}>
              Remove for good
            </button>
          ) : (
            <IconButton icon={Trash2} label={`Remove ${title}`} onClick={() => setDoomed(id)} />
          )}
        </div>
      ))}
      {!all && entries && entries.length > FIRST_ROWS && (
        <button onClick={() => setAll(true)}>Show all {entries.length}</button>
      )}
    </div>
  );
}
