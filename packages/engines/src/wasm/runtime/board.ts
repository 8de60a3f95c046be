// The words of shared memory through which threads divide a kernel's trips.
import type { Exports } from "./imports.ts";

/** Counters lie this many words apart, so that no two share a cache line. */
const LINE = 32;

export const WORD = {
  /** Goes up when there is a new job, or when the helpers are to leave. */
  signal: 0,
  leave: 1,
  kernel: 2,
  from: 3,
  to: 4,
  /** Trips per chunk. */
  length: 5,
  /** Chunks in each thread's share. */
  share: 6,
  failed: 7,
  /** Chunks that are not yet finished. */
  pending: LINE,
} as const;

/** How many chunks of a thread's share nobody has taken. */
export const unclaimed = (thread: number): number => LINE * (2 + thread);

export function createBoard(threads: number): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4 * unclaimed(threads)));
}

/** What a helper is sent, to work on one instance until it is told to leave. */
export interface Assignment {
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly board: Int32Array;
  readonly thread: number;
  readonly threads: number;
}

/**
 * Runs chunks until none is left: the thread's own first, whose data its cache is likely to hold.
 * A job cannot end while a chunk of it is claimed, so it is read only after a claim.
 */
export function takeChunks(
  board: Int32Array,
  exports: Exports,
  thread: number,
  threads: number,
): void {
  for (let turn = 0; turn < threads; turn++) {
    const owner = (thread + turn) % threads;
    for (let left; (left = Atomics.sub(board, unclaimed(owner), 1)) > 0;) {
      const length = board[WORD.length];
      const from = board[WORD.from] + ((owner + 1) * board[WORD.share] - left) * length;
      const to = Math.min(from + length, board[WORD.to]);
      try {
        if (from < to) exports[board[WORD.kernel]](from, to);
      } catch {
        Atomics.store(board, WORD.failed, 1);
      }
      if (Atomics.sub(board, WORD.pending, 1) === 1) Atomics.notify(board, WORD.pending);
    }
  }
}

/** The next kernel of a loop comes within microseconds, and waking a thread takes longer. */
const SPINS = 50_000;

export function waitWhile(board: Int32Array, word: number, value: number): void {
  for (let spin = 0; spin < SPINS; spin++) if (Atomics.load(board, word) !== value) return;
  Atomics.wait(board, word, value);
}
