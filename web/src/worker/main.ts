import type { Progress } from "@refinery/engines";
import { DiagnosticError, error } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import { expose } from "comlink";
import { isNotLoaded, type Problem, ProblemError, problemsOf } from "../store/problem.ts";
import { FEATURES } from "./features.ts";
import { apply, type Patch } from "./patch.ts";
import { type Job, Session } from "./session.ts";

type Task = (session: Session, ...args: readonly unknown[]) => unknown;
export type Answer = { readonly value: unknown } | { readonly problems: readonly Problem[] };

const PROGRESS_INTERVAL_MS = 80;

let job: Job | undefined;
let controller = new AbortController();
let listener: (progress: Progress) => void = () => {};
let last = { stage: "", time: 0 };

function report({ stage, fraction }: Progress): void {
  const time = performance.now();
  if (stage === last.stage && time - last.time < PROGRESS_INTERVAL_MS) return;
  last = { stage, time };
  listener({ stage, fraction });
}

function explain(thrown: unknown, session: Session): readonly Problem[] {
  if (thrown instanceof ProblemError || isNotLoaded(thrown)) return problemsOf(thrown);
  if (thrown instanceof DiagnosticError) return session.locate(thrown.diagnostics);
  if (thrown instanceof InputError) {
    return [error("code" in thrown ? String(thrown.code) : "input", thrown.message)];
  }
  if (thrown instanceof RangeError && /alloc|memory|array length/i.test(thrown.message)) {
    const advice = "Choose smaller sizes, or run it through the bridge (refinery serve).";
    return [error("out-of-memory", `This tab ran out of memory. ${advice}`)];
  }
  if (!session.signal.aborted) console.error(thrown);
  return [error("internal", `Refinery failed, through no fault of the model: ${String(thrown)}`)];
}

const api = {
  listen(onProgress: (progress: Progress) => void): void {
    listener = onProgress;
  },

  async call(
    patch: Patch,
    feature: keyof typeof FEATURES,
    name: string,
    args: readonly unknown[],
  ): Promise<Answer> {
    job = apply(job, patch) as Job;
    const session = new Session(job, controller.signal, report);
    try {
      const tasks = (await FEATURES[feature]()) as unknown as Record<string, Task>;
      return { value: await tasks[name](session, ...args) };
    } catch (thrown) {
      return { problems: explain(thrown, session) };
    }
  },

  async load(feature: keyof typeof FEATURES): Promise<void> {
    await FEATURES[feature]();
  },

  abort(): void {
    controller.abort();
    controller = new AbortController();
  },
};

export type WorkerApi = typeof api;
expose(api);
