import { LRUCache } from "lru-cache";
import { BridgeError } from "../protocol/error.ts";
import type { Insight, Signature } from "../protocol/messages.ts";
import { BOUNDS } from "./settings.ts";

export interface Loaded {
  readonly compileMs: number;
  readonly insight: Insight;
}

/** The bridge's record of what a worker holds. The worker hears of drops with its next request. */
export class Holdings {
  readonly #dropped: string[] = [];
  readonly #dispose = (_: unknown, id: string): void => void this.#dropped.push(id);

  readonly executables = new LRUCache<string, Loaded>({
    max: BOUNDS.executables,
    dispose: this.#dispose,
  });

  /** A closed page releases nothing, so the least recently used buffers give way. */
  readonly #buffers = new LRUCache<string, Signature>({
    max: BOUNDS.buffers,
    maxSize: Number.MAX_SAFE_INTEGER,
    dispose: this.#dispose,
  });

  get hasDropped(): boolean {
    return this.#dropped.length > 0;
  }

  takeDropped(): string[] {
    return this.#dropped.splice(0);
  }

  buffer(id: string): Signature {
    const signature = this.#buffers.get(id);
    if (signature) return signature;
    throw new BridgeError(
      "buffer-lost",
      "A tensor that was kept on the device is gone, because the worker restarted or needed the memory. Run again from the start.",
    );
  }

  add(id: string, signature: Signature, bytes: number): void {
    this.#buffers.set(id, signature, { size: Math.max(bytes, 1) });
  }

  release(id: string): void {
    this.#buffers.delete(id);
  }

  /** Drops old buffers until the rest fit in `bytes`, sparing those in `needed`. */
  shrinkTo(bytes: number, needed: ReadonlySet<string> = new Set()): void {
    if (this.#buffers.calculatedSize <= bytes) return;
    for (const id of Array.from(this.#buffers.rkeys())) {
      if (this.#buffers.calculatedSize > bytes && !needed.has(id)) this.#buffers.delete(id);
    }
  }
}
