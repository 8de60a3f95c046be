import { BridgeError } from "../protocol/error.ts";

/** Runs one task at a time, in order of arrival. A waiting task that is cancelled frees its place. */
export class Queue {
  readonly #capacity: number;
  readonly #waiting = new Set<() => void>();
  #working = false;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get idle(): boolean {
    return !this.#working;
  }

  async run<T>(signal: AbortSignal, task: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#working) await this.#wait(signal);
    this.#working = true;
    try {
      return await task();
    } finally {
      const [next] = this.#waiting;
      if (next) next();
      else this.#working = false;
    }
  }

  #wait(signal: AbortSignal): Promise<void> {
    if (this.#waiting.size + 1 >= this.#capacity) {
      const message = `The bridge already has ${this.#capacity} tasks. Try again when some have finished.`;
      throw new BridgeError("busy", message);
    }
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.#waiting.delete(start);
        reject(signal.reason);
      };
      const start = (): void => {
        this.#waiting.delete(start);
        signal.removeEventListener("abort", leave);
        resolve();
      };
      this.#waiting.add(start);
      signal.addEventListener("abort", leave, { once: true });
    });
  }
}
