import { type DependencyList, useEffect, useRef, useState } from "react";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";

export interface Answer<Value> {
  readonly value?: Value | undefined;
  readonly problems?: readonly Problem[] | undefined;
}

/**
 * The latest answer to a question for a worker, asked again when `dependencies` change. Only one
 * is asked at a time, so a drag never builds a queue.
 */
export function useAnswer<Value>(
  ask: () => Promise<Value>,
  dependencies: DependencyList,
): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value>>({});
  const queue = useRef(Promise.resolve());
  useEffect(() => {
    let wanted = true;
    queue.current = queue.current.then(async () => {
      try {
        if (wanted) setAnswer({ value: await ask() });
      } catch (error) {
        if (!isCancelled(error)) setAnswer({ problems: problemsOf(error) });
      }
    });
    return () => {
      wanted = false;
    };
  }, dependencies);
  return answer;
}
