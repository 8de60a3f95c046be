import type { ReactNode } from "react";
import { edit, useStore } from "../store/store.ts";
import { Select } from "../ui/Select.tsx";

export function EntryPicker(): ReactNode {
  const summary = useStore((state) => state.summary);
  if (!summary || summary.functions.length < 2) return null;
  const options = summary.functions.map((name) => [name, `@${name}`] as const);
  return (
    <label className="row muted entry-picker">
      Entry
      <Select
        label="Entry function"
        value={summary.entry ?? ""}
        options={summary.entry === undefined ? [["", "Choose…"], ...options] : options}
        onChange={(entry) => edit(() => ({ entry }))}
      />
    </label>
  );
}
