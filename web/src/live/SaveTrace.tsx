import type { ReactNode } from "react";
import { SaveMenu } from "../plots/SaveMenu.tsx";
import { tableCsv } from "../plots/table-of.ts";
import { refusalOf, useRun } from "../run/state.ts";
import { useStore } from "../store/store.ts";
import type { SaveTraceProps } from "./Trace.tsx";
import { traceTable } from "./traced.ts";

function csv(): string {
  const { trace } = useRun.getState().output!;
  const { labels } = useStore.getState().document;
  return tableCsv(traceTable(trace, labels, [...trace.columns.keys()]));
}

export function SaveTrace({ holder }: SaveTraceProps): ReactNode {
  return (
    <SaveMenu
      label="the trace"
      file="trace"
      holder={holder}
      refusal={useRun(refusalOf)}
      csv={csv}
      csvDetail="Every scalar result at every step"
    />
  );
}
