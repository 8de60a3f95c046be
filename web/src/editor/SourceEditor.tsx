import { type ReactNode, useEffect, useRef, useState } from "react";
import { useProblems } from "../problems/useProblems.ts";
import { EXTENSIONS } from "./extensions.ts";
import { type Editor, monaco, OPTIONS } from "./monaco.ts";

const SEVERITIES = {
  error: monaco.MarkerSeverity.Error,
  warning: monaco.MarkerSeverity.Warning,
  note: monaco.MarkerSeverity.Info,
};

export default function SourceEditor(): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor>();
  const problems = useProblems();

  useEffect(() => {
    const created = monaco.editor.create(host.current!, { ...OPTIONS, ariaLabel: "Source" });
    const undos = EXTENSIONS.map((extend) => extend(created));
    setEditor(created);
    return () => {
      for (const undo of undos) undo?.();
      created.dispose();
    };
  }, []);

  useEffect(() => {
    const model = editor?.getModel();
    if (!model) return;
    const markers = problems.flatMap(({ range, message, severity }) => {
      if (!range) return [];
      // An op with regions would underline the whole screen.
      const line = Math.min(range.startLineNumber, model.getLineCount());
      const first = { endLineNumber: line, endColumn: model.getLineMaxColumn(line) };
      const place = range.endLineNumber > line ? { ...range, ...first } : range;
      return [{ ...place, message, severity: SEVERITIES[severity] }];
    });
    monaco.editor.setModelMarkers(model, "refinery", markers);
  }, [editor, problems]);

  return <div className="editor-host" ref={host} />;
}
