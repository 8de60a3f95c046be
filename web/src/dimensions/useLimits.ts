import type { SafeSize } from "@refinery/ir";
import { useEffect, useState } from "react";
import { useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";

/** The search would hold up the shapes during a drag, so it waits for a pause. */
const PAUSE_MS = 250;

/** The largest size of each dimension that the chosen engine can run, where one is known. */
export function useLimits(): Readonly<Record<string, SafeSize>> {
  const sizing = useStore((state) => state.sizing);
  const [limits, setLimits] = useState<Record<string, SafeSize>>({});
  useEffect(() => {
    if (!sizing) return;
    let wanted = true;
    const ask = async () => {
      // A module that cannot be sized has its problems reported already.
      const found = await analyst.call("dimensions", "limits").catch(() => ({}));
      if (wanted) setLimits(found);
    };
    const timer = setTimeout(() => void ask(), PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [sizing]);
  return limits;
}
