import { formatSizes } from "@refinery/runner";
import type { Reference } from "@refinery/workspace";
import { type ReactNode, useState } from "react";
import { occupy, type Task } from "../run/control.ts";
import { labelOf } from "../store/document.ts";
import { engineLabel } from "../store/engines.ts";
import { attempt, useStore } from "../store/store.ts";
import { formatNumber } from "../ui/format.ts";
import type { check } from "./worker.ts";

/** Says whether this machine reproduces a bundle's stored results. */
export function Reproduce({ reference }: { reference: Reference }): ReactNode {
  const engine = useStore((state) => state.engine);
  const source = useStore((state) => state.document.source);
  const [last, setLast] = useState<Awaited<ReturnType<typeof check>> & { keys: unknown[] }>();
  const outcome = last?.keys[0] === engine && last.keys[1] === source ? last : undefined;
  const start = async ({ call, job }: Task) =>
    setLast({ ...(await call("share", "check", reference)), keys: [job.engine, job.source] });
  const sizes = formatSizes(reference.sizes);
  const agree = outcome?.verdicts.every(({ equal }) => equal);
  return (
    <section className="about-section" aria-label="Stored results">
      <h2>Stored results</h2>
      <div className="row">
        <span className="muted spacer">
          {reference.engine === "author"
            ? "Made by the author's own program."
            : `Made by the ${reference.engine} engine of Refinery ${reference.release}.`}
        </span>
        <button onClick={() => attempt(occupy("Checking", start))}>Check them here</button>
      </div>
      <p role="status" className={agree ? "good" : "error"}>
        {outcome &&
          `${engineLabel(engine)} ${agree ? "reproduces every result." : "does not reproduce them."}`}
        {outcome?.edited && " The module has been edited since they were stored."}
      </p>
      {outcome && (
        <p className="muted">
          This ran the stored inputs{sizes && ` at ${sizes}`}, whatever the page shows now.
        </p>
      )}
      {outcome?.verdicts.map(({ name, equal, message, rtol, atol }) => (
        <p key={name}>
          <code>{labelOf(name)}</code>:{" "}
          {equal ? `within rtol ${formatNumber(rtol)} and atol ${formatNumber(atol)}` : message}
        </p>
      ))}
    </section>
  );
}
