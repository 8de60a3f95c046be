import { Download } from "lucide-react";
import type { ReactNode } from "react";
import { ProblemList } from "../problems/ProblemList.tsx";
import { downloadRefined } from "../shapes/download.ts";
import { platformOf } from "../store/engines.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";
import { Viewer } from "./Viewer.tsx";

/** The static module that the engine is given. */
export default function Refined(): ReactNode {
  const sizing = useStore((state) => state.sizing);
  const platform = useStore((state) => platformOf(state.engine));
  const { value, problems } = useAnswer(() => analyst.call("shapes", "refinedText"), [sizing]);
  const sizes = Object.entries(value?.sizes ?? {}).map(([name, size]) => `${name} = ${size}`);
  return (
    <div className="pane">
      <div className="toolbar ruled refined-bar">
        <span className="muted clip spacer">
          {value
            ? `Static, for ${[platform, ...sizes].join(", ")}`
            : problems
              ? "Not refined"
              : "Refining…"}
        </span>
        <button disabled={!value} onClick={() => attempt(downloadRefined())}>
          <Download aria-hidden />
          Download .mlir
        </button>
      </div>
      <ProblemList problems={(problems ?? value?.notes ?? []).slice(0, 4)} />
      <div className="fill">{value && <Viewer label="Refined module" text={value.text} />}</div>
    </div>
  );
}
