import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { useStore } from "../store/store.ts";
import { plural } from "../ui/format.ts";
import { ProblemList } from "./ProblemList.tsx";
import { useProblems } from "./useProblems.ts";

/** One line while all is well, and a list when it is not. */
export function Problems(): ReactNode {
  const problems = useProblems();
  const summary = useStore((state) => state.summary);
  const counts = ["error", "warning", "note"].flatMap((severity) => {
    const count = problems.filter((problem) => problem.severity === severity).length;
    return count > 0 ? [plural(count, severity)] : [];
  });
  return (
    <section className="problems-panel" aria-label="Problems">
      <header className="row">
        <h2>Problems</h2>
        <span className="row" role="status">
          {summary && problems.length === 0 && <Check className="good" aria-hidden />}
          {summary && (counts.join(", ") || "None")}
        </span>
        <span className="spacer" />
        {summary &&
          `${plural(summary.opCount, "op")} in ${plural(summary.functions.length, "function")}`}
      </header>
      {problems.length > 0 && (
        <div className="scroll" tabIndex={0} role="group" aria-label="List of problems">
          <ProblemList problems={problems} />
        </div>
      )}
    </section>
  );
}
