import { BridgeError } from "../protocol/error.ts";
import type { RuntimeInfo, RuntimeName } from "../protocol/messages.ts";
import { buildNotes } from "./builds.ts";
import { explainStart, pythonFor } from "./install.ts";
import { Queue } from "./queue.ts";
import { BOUNDS, type RuntimeSettings } from "./settings.ts";
import { WorkerGroup } from "./worker-group.ts";

export interface Task {
  /** Aborts when the client has gone. */
  readonly signal: AbortSignal;
  stage(stage: string): void;
}

interface Started {
  readonly group: WorkerGroup;
  readonly info: RuntimeInfo;
}

const CLOSED = "The bridge is shutting down.";

/** Gives each task in turn a live worker, and replaces one that crashed, hung or was cancelled. */
export class Supervisor {
  readonly #runtime: RuntimeName;
  readonly #settings: RuntimeSettings;
  readonly #queue = new Queue(BOUNDS.queue);
  #group: WorkerGroup | undefined;
  #started: Started | undefined;
  #starting: Promise<Started> | undefined;
  #closed = false;

  constructor(runtime: RuntimeName, settings: RuntimeSettings) {
    this.#runtime = runtime;
    this.#settings = settings;
  }

  get group(): WorkerGroup | undefined {
    return this.#group?.death.aborted ? undefined : this.#group;
  }

  /** Does not wait for the task at work. */
  async info(task: Task): Promise<RuntimeInfo> {
    return (await this.#worker(task)).info;
  }

  run<T>(task: Task, work: (group: WorkerGroup, info: RuntimeInfo) => Promise<T>): Promise<T> {
    return this.#queue
      .run(task.signal, async () => {
        const { group, info } = await this.#worker(task);
        task.signal.throwIfAborted();
        return this.#guard(group, task.signal, () => work(group, info));
      })
      .finally(() => this.flush());
  }

  /** Frees what was dropped now, unless a request that will carry the news is due anyway. */
  flush(): void {
    if (!this.#queue.idle || !this.group?.holdings.hasDropped) return;
    const task = { signal: new AbortController().signal, stage() {} };
    this.run(task, (group) => group.request("forget", {})).catch(() => {});
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#group?.kill(new BridgeError("unreachable", CLOSED));
    await this.#group?.exited;
  }

  async #worker(task: Task): Promise<Started> {
    if (this.#started && !this.#started.group.death.aborted) return this.#started;
    task.stage("Starting the runtime");
    return unlessAborted(task.signal, this.#restart());
  }

  #restart(): Promise<Started> {
    const start = async (): Promise<Started> => {
      // The old one must let go of the GPU's memory first.
      await this.#group?.exited;
      const python = await pythonFor(this.#runtime, this.#settings);
      if (this.#closed) throw new BridgeError("unreachable", CLOSED);
      const group = new WorkerGroup(this.#runtime, python, this.#settings);
      this.#group = group;
      const info = await group.ready.catch(async (cause: BridgeError) => {
        throw await explainStart(cause, this.#runtime, this.#settings);
      });
      const warnings = [...info.warnings, ...(await buildNotes(this.#runtime, info.devices))];
      group.setBusy(false);
      this.#started = { group, info: { ...info, warnings } };
      return this.#started;
    };
    this.#starting ??= start().finally(() => (this.#starting = undefined));
    return this.#starting;
  }

  async #guard<T>(group: WorkerGroup, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const { timeoutMs = BOUNDS.timeoutMs } = this.#settings;
    const timeOut = (): void => {
      const message = `Stopped after ${timeoutMs / 1000} s. Look for a loop that never ends, choose smaller sizes, or raise --timeout.`;
      group.kill(new BridgeError("timeout", message));
    };
    const abandon = (): void => group.kill(new BridgeError("crashed", "The task was cancelled."));
    const timers = timeoutMs > 0 ? [setTimeout(timeOut, Math.min(timeoutMs, 2 ** 31 - 1))] : [];
    const cancel = (): void => void timers.push(setTimeout(abandon, BOUNDS.graceMs));
    signal.addEventListener("abort", cancel);
    group.setBusy(true);
    try {
      // The work may be waiting for its client, and not notice a death by itself.
      return await unlessAborted(group.death, work());
    } catch (cause) {
      if (group.midRequest) abandon();
      if (group.death.aborted) this.#restart().catch(() => {});
      if (!(cause instanceof BridgeError) || cause.code !== "crashed") throw cause;
      throw new BridgeError("crashed", `${cause.message} The next run gets a fresh worker.`);
    } finally {
      signal.removeEventListener("abort", cancel);
      timers.forEach(clearTimeout);
      group.setBusy(false);
    }
  }
}

function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
