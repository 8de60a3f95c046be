import "./drop.css";
import { type ReactNode, useEffect, useState } from "react";
import { attempt } from "../store/store.ts";
import { pasteTable } from "./arrays.ts";
import { openFiles, openText } from "./open.ts";
import { looksLikeData } from "./tables.ts";

/** A table goes to the input that has the focus, and anything else to the page unless a field wants it. */
function onPaste(event: ClipboardEvent): void {
  const { target, clipboardData } = event;
  if (!clipboardData) return;
  const within = (selector: string) =>
    target instanceof Element ? target.closest<HTMLElement>(selector) : null;
  const text = clipboardData.getData("text/plain");
  const isTyping = within("input:not([type=range], [type=checkbox]), textarea, .monaco-editor");
  const argument = within("[data-array]")?.dataset.array;
  // A field would join the rows into one line.
  const isTable = looksLikeData(text) && (!isTyping || /^[^[=]*[\t\n]/.test(text.trim()));
  if (argument !== undefined && isTable) {
    event.preventDefault();
    attempt(pasteTable(text, argument));
  } else if (isTyping) return;
  // A spreadsheet copies a picture of the cells along with their text.
  else if (clipboardData.files.length > 0 && !isTable) attempt(openFiles([...clipboardData.files]));
  else if (text.trim()) attempt(openText(text));
}

/** Takes files dropped anywhere on the page, and a paste that no field wants. */
export function DropZone(): ReactNode {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      // Moving between elements also leaves one, but then there is a related target.
      setOver(event.type === "dragover" || (event.type === "dragleave" && !!event.relatedTarget));
      if (event.type === "drop") attempt(openFiles([...event.dataTransfer.files]));
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      addEventListener(type, onDrag, options);
    }
    addEventListener("paste", onPaste, options);
    return () => listening.abort();
  }, []);
  return (
    over && (
      <div className="drop">
        <strong>Drop to open</strong>
        <span>A model, arrays for its inputs, or both</span>
      </div>
    )
  );
}
