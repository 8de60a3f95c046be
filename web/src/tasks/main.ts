import type { Progress } from "@refinery/engines";
import { DiagnosticError, error } from "@refinery/ir";
import { loadTranslation } from "@refinery/runner";
import { InputError } from "@refinery/tensor";
import { expose } from "comlink";
import { isNotLoaded, type Problem, ProblemError, problemsOf } from "../store/problem.ts";
import type { WorkerApi } from "../worker/api.ts";
import { apply } from "../worker/patch.ts";
import { type Job, Session } from "../worker/session.ts";
import { FEATURES } from "./features.ts";

type Task = (session: Session, ...args: readonly unknown[]) => unknown;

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

const api: WorkerApi = {
  listen(onProgress) {
    listener = onProgress;
  },

  async call(patch, feature, name, args) {
    job = apply(job, patch) as Job;
    const session = new Session(job, controller.signal, report);
    try {
      const tasks = (await FEATURES[feature]()) as unknown as Record<string, Task>;
      await loadTranslation(session);
      return { value: await tasks[name](session, ...args) };
    } catch (thrown) {
      return { problems: explain(thrown, session) };
    }
  },

  async load(feature) {
    await FEATURES[feature]();
  },

  abort() {
    controller.abort();
    controller = new AbortController();
  },
};

expose(api);
