import "./drop.css";
import { type ReactNode, useEffect, useState } from "react";
import { attempt } from "../store/store.ts";
import { openFiles, openText } from "./open.ts";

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
    const onPaste = ({ target, clipboardData }: ClipboardEvent) => {
      const typing = "input:not([type=range], [type=checkbox]), textarea, .monaco-editor";
      if (!clipboardData || (target instanceof Element && target.closest(typing))) return;
      const text = clipboardData.getData("text/plain");
      if (clipboardData.files.length > 0) attempt(openFiles([...clipboardData.files]));
      else if (text.trim()) attempt(openText(text));
    };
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
