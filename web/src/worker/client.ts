import type { Progress } from "@refinery/engines";
import { proxy, type Remote, wrap } from "comlink";
import { ProblemError } from "../store/problem.ts";
import { type State, useStore } from "../store/store.ts";
import type { Features, WorkerApi } from "./api.ts";
import { diff } from "./patch.ts";
import type { Job, Session } from "./session.ts";
import { spawn } from "./spawn.ts";

type Arguments<Task> = Task extends (session: Session, ...rest: infer Rest) => unknown ? Rest : [];
type Result<Task> = Task extends (...args: never[]) => infer Value ? Awaited<Value> : never;

interface Thread {
  readonly worker: Worker;
  readonly remote: Remote<WorkerApi>;
  /** The worker's copy of the job, against which the next call is a patch. */
  job: Job | undefined;
}

export function jobOf({ document, engine, kernels }: State): Job {
  const { source, entry, rename, sizes, inputs } = document;
  return { source, entry, rename, sizes, inputs, engine, kernels };
}

/** How long a cancelled task has to stop by itself, which spares the worker's caches. */
const GRACE_MS = 120;

/** A worker that runs features' tasks against the document as it is at each call. */
export class WorkerClient {
  onProgress: (progress: Progress) => void = () => {};
  private thread: Thread | undefined;
  /** How to reject each call that the page is waiting for. */
  private readonly running = new Map<symbol, (reason: Error) => void>();
  /** The calls that the worker has not answered, cancelled or not. */
  private readonly sent = new Set<Promise<unknown>>();
  private stopping: Promise<void> | undefined;

  start(): Thread {
    if (this.thread) return this.thread;
    const worker = spawn();
    worker.addEventListener("error", () => {
      this.rejectAll(new Error("The page's worker failed. Reload the page if it happens again."));
      this.terminate();
    });
    const remote = wrap<WorkerApi>(worker);
    void remote.listen(proxy((progress) => this.running.size > 0 && this.onProgress(progress)));
    this.thread = { worker, remote, job: undefined };
    return this.thread;
  }

  /** Fetches a feature's code ahead of its use. */
  load(feature: keyof Features): Promise<void> {
    return this.start().remote.load(feature);
  }

  /** Rejects with a `ProblemError`, or with what `isCancelled` recognises. */
  call<Feature extends keyof Features, Name extends keyof Features[Feature] & string>(
    feature: Feature,
    name: Name,
    ...args: Arguments<Features[Feature][Name]>
  ): Promise<Result<Features[Feature][Name]>> {
    return this.callOn(jobOf(useStore.getState()), feature, name, ...args);
  }

  /** The same, against other choices than the present ones. */
  async callOn<Feature extends keyof Features, Name extends keyof Features[Feature] & string>(
    job: Job,
    feature: Feature,
    name: Name,
    ...args: Arguments<Features[Feature][Name]>
  ): Promise<Result<Features[Feature][Name]>> {
    const ticket = Symbol();
    const cancelled = new Promise<never>((_, reject) => this.running.set(ticket, reject));
    try {
      await Promise.race([cancelled, this.stopping]);
      const thread = this.start();
      const task = thread.remote.call(diff(thread.job, job), feature, name, args);
      thread.job = job;
      this.sent.add(task);
      void task.finally(() => this.sent.delete(task)).catch(() => {});
      const answer = await Promise.race([cancelled, task]);
      if ("problems" in answer) throw new ProblemError(answer.problems);
      return answer.value as Result<Features[Feature][Name]>;
    } finally {
      this.running.delete(ticket);
    }
  }

  /** Rejects every call at once. A worker too busy to notice is replaced. */
  cancel(): void {
    this.rejectAll(new DOMException("Cancelled.", "AbortError"));
    if (this.stopping || this.sent.size === 0) return;
    void this.thread?.remote.abort();
    const late = new Promise((resolve) => setTimeout(resolve, GRACE_MS));
    this.stopping = Promise.race([Promise.allSettled(this.sent), late]).then(() => {
      if (this.sent.size > 0) this.terminate();
      this.stopping = undefined;
    });
  }

  private rejectAll(reason: Error): void {
    for (const reject of this.running.values()) reject(reason);
    this.running.clear();
  }

  private terminate(): void {
    this.thread?.worker.terminate();
    this.thread = undefined;
    this.sent.clear();
  }
}

/** For quick questions about the module. Never cancelled, so its caches stay warm. */
export const analyst = new WorkerClient();

/** For anything that runs the model. Stop cancels it, and may wipe what it holds. */
export const runner = new WorkerClient();
