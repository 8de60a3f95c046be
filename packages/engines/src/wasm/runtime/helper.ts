import { type Assignment, takeChunks, waitWhile, WORD } from "./board.ts";
import { instantiate } from "./imports.ts";

/** What a helper thread does with each message that it gets. */
export async function help(message: unknown): Promise<void> {
  const { module, memory, board, thread, threads } = message as Assignment;
  const exports = await instantiate(module, memory);
  for (;;) {
    const signal = Atomics.load(board, WORD.signal);
    if (Atomics.load(board, WORD.leave)) return;
    takeChunks(board, exports, thread, threads);
    waitWhile(board, WORD.signal, signal);
  }
}
