import { lazy, type ReactNode, useEffect, useState } from "react";
import { useRun } from "../run/state.ts";

const SourceEditor = lazy(() => import("./SourceEditor.tsx"));

/** A slow model's first plot is not worth waiting for any longer. */
const LONGEST_WAIT_MS = 4000;

/** Monaco is most of the page's code, so it is fetched only once the first plot is up. */
export function SourceTab(): ReactNode {
  const answered = useRun((state) => state.output !== undefined || state.failure.length > 0);
  const [wanted, setWanted] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setWanted(true), answered ? 50 : LONGEST_WAIT_MS);
    return () => clearTimeout(timer);
  }, [answered]);
  return wanted ? <SourceEditor /> : <p className="empty">Loading…</p>;
}
