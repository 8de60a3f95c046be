import { type ReactNode, useEffect, useRef } from "react";
import { type Editor, monaco, OPTIONS } from "./monaco.ts";

/** A module to read. It keeps its place when the text changes. Fills a positioned parent. */
export function Viewer({ label, text }: { label: string; text: string }): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>(undefined);
  useEffect(() => {
    const created = monaco.editor.create(host.current!, {
      ...OPTIONS,
      readOnly: true,
      ariaLabel: label,
    });
    editor.current = created;
    return () => created.dispose();
  }, [label]);
  useEffect(() => {
    const view = editor.current?.saveViewState();
    editor.current?.setValue(text);
    editor.current?.restoreViewState(view ?? null);
  }, [label, text]);
  return <div className="editor-host" ref={host} />;
}
