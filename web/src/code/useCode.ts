import { useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { type Answer, useAnswer } from "../worker/useAnswer.ts";
import type { CodeView } from "./view.ts";

/** The open model as Python. */
export function useCode(): Answer<CodeView | undefined> {
  const summary = useStore((state) => state.summary);
  return useAnswer(async () => summary && analyst.call("code", "view"), [summary]);
}
