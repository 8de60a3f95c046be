import { range } from "../graph/node.ts";
import { type Assignment, createBoard, takeChunks, unclaimed, waitWhile, WORD } from "./board.ts";
import type { Instance } from "./instance.ts";

/** A worker that passes each message to `help`. */
export interface Helper {
  postMessage(message: unknown): void;
  terminate(): unknown;
}

export interface Threads {
  /** The engine's own included. It must be one that may block, which a page's main thread is not. */
  readonly count: number;
  readonly spawn: () => Helper;
}

/** More would take longer to start and to wake than most kernels run. */
const MAX_THREADS = 8;
/** Several chunks per thread let the quick ones relieve the slow. */
const CHUNKS_PER_THREAD = 4;
/** A helper frees a memory only when it collects garbage, so helpers are replaced after this much. */
const MAX_LEFT_BEHIND = { memories: 16, bytes: 256e6 };

/** Helper threads, started on first use. They never hold a run up: it begins without them. */
export class Team {
  readonly size: number;
  readonly #spawn: Threads["spawn"];
  #helpers: Helper[] = [];
  #current: { instance: Instance; board: Int32Array } | undefined;
  #leftBehind = { memories: 0, bytes: 0 };

  constructor({ count, spawn }: Threads) {
    this.size = Math.min(count, MAX_THREADS);
    this.#spawn = spawn;
  }

  /** Runs some trips of a kernel, and returns when all are done. */
  share(instance: Instance, kernel: number, from: number, to: number, lanes: number): void {
    const board = this.#join(instance);
    const groups = Math.ceil((to - from) / lanes);
    const share = Math.min(CHUNKS_PER_THREAD, Math.ceil(groups / this.size));
    board[WORD.kernel] = kernel;
    board[WORD.from] = from;
    board[WORD.to] = to;
    board[WORD.length] = lanes * Math.ceil(groups / (share * this.size));
    board[WORD.share] = share;
    Atomics.store(board, WORD.pending, share * this.size);
    for (let thread = 0; thread < this.size; thread++)
      Atomics.store(board, unclaimed(thread), share);
    signal(board);
    takeChunks(board, instance.exports, 0, this.size);
    for (let pending; (pending = Atomics.load(board, WORD.pending)) > 0;)
      waitWhile(board, WORD.pending, pending);
    if (Atomics.exchange(board, WORD.failed, 0)) throw new Error(`kernel ${kernel} trapped`);
  }

  /** Lets go of an instance, if it is the one that the helpers work on. */
  release(instance: Instance | undefined = this.#current?.instance): void {
    if (!this.#current || this.#current.instance !== instance) return;
    Atomics.store(this.#current.board, WORD.leave, 1);
    signal(this.#current.board);
    this.#current = undefined;
    const left = this.#leftBehind;
    left.memories++;
    left.bytes += instance.compiled.layout.bytes;
    if (left.memories > MAX_LEFT_BEHIND.memories || left.bytes > MAX_LEFT_BEHIND.bytes) this.stop();
  }

  stop(): void {
    this.release();
    for (const helper of this.#helpers.splice(0)) helper.terminate();
    this.#leftBehind = { memories: 0, bytes: 0 };
  }

  #join(instance: Instance): Int32Array {
    if (this.#current?.instance === instance) return this.#current.board;
    this.release();
    if (this.#helpers.length === 0) this.#helpers = range(this.size - 1).map(() => this.#spawn());
    const board = createBoard(this.size);
    const { memory, compiled } = instance;
    this.#helpers.forEach((helper, i) => {
      const { module } = compiled;
      const assignment: Assignment = { module, memory, board, thread: i + 1, threads: this.size };
      helper.postMessage(assignment);
    });
    this.#current = { instance, board };
    return board;
  }
}

function signal(board: Int32Array): void {
  Atomics.add(board, WORD.signal, 1);
  Atomics.notify(board, WORD.signal);
}
