import type { ReactNode } from "react";
import type { TextRange } from "../store/problem.ts";
import { reveal } from "../store/store.ts";

export function LineLink({ range }: { range: TextRange | undefined }): ReactNode {
  return (
    range && (
      <button className="link" title="Show it in the source" onClick={() => reveal(range)}>
        line {range.startLineNumber}
      </button>
    )
  );
}
