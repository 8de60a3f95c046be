import "./problems.css";
import { CircleAlert, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Problem } from "../store/problem.ts";
import { reveal, setSizes } from "../store/store.ts";
import { chooseFiles } from "../ui/choose.ts";
import { generateInputs } from "./generate.ts";

// On demand, since a presentation shows problems too.
const loadWeights = async (files: File[]) => (await import("../open/arrays.ts")).loadWeights(files);
const loadKernels = async (files: File[]) =>
  (await import("../kernels/load.ts")).loadKernels(files);

const ICONS = { error: CircleAlert, warning: TriangleAlert, note: Info };

export function SeverityIcon({ severity }: Pick<Problem, "severity">): ReactNode {
  const Icon = ICONS[severity];
  return (
    <Icon className={severity === "note" ? "muted" : severity} role="img" aria-label={severity} />
  );
}

function Item({
  problem: { code, severity, message, range, fix, argument },
}: {
  problem: Problem;
}): ReactNode {
  return (
    <li data-severity={severity}>
      <SeverityIcon severity={severity} />
      <p>{message}</p>
      <span className="row">
        {fix && (
          <button data-fix onClick={() => setSizes(fix.dimensions)}>
            {fix.label}
          </button>
        )}
        {(code === "missing-input" || code === "input-size") && (
          <button onClick={() => generateInputs(code === "input-size" ? argument : undefined)}>
            Use generated data
          </button>
        )}
        {code.includes("elided") && (
          <button onClick={() => chooseFiles(loadWeights)}>Load weights…</button>
        )}
        {message.includes("--plugin FILE.ts") && (
          <button onClick={() => chooseFiles(loadKernels)}>Load a kernel…</button>
        )}
        {range && (
          <button
            className="quiet muted"
            title="Show it in the source"
            onClick={() => reveal(range)}
          >
            Line {range.startLineNumber}
          </button>
        )}
      </span>
    </li>
  );
}

export function ProblemList({ problems }: { problems: readonly Problem[] }): ReactNode {
  if (problems.length === 0) return null;
  return (
    <ul className="problems">
      {problems.map((problem, index) => (
        <Item key={index} problem={problem} />
      ))}
    </ul>
  );
}
