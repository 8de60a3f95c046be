import type { Tensor } from "@refinery/tensor";
import { useMemo } from "react";
import { useRun } from "../run/state.ts";
import { useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { useAnswer } from "../worker/useAnswer.ts";

/** The last run's results, and those of the named inputs that can be made. */
export function useTensors(keys: readonly string[]): ReadonlyMap<string, Tensor> {
  const results = useRun((state) => state.output?.results);
  const inputKeys = keys.filter((key) => key.startsWith("input."));
  const sizing = useStore((state) => (inputKeys.length > 0 ? state.sizing : undefined));
  const opened = useStore((state) => state.opened);
  const { value } = useAnswer(
    async () => ({ opened, inputs: sizing && (await analyst.call("run", "inputs", inputKeys)) }),
    [sizing, inputKeys.join("\n")],
  );
  const inputs = value?.opened === opened ? value.inputs : undefined;
  return useMemo(() => new Map([...(results ?? []), ...(inputs ?? [])]), [results, inputs]);
}
