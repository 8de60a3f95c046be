// Stands for worker/spawn.ts in an offline page, since a page on disk may not start a worker's file.
// oxlint-disable-next-line import/default -- Vite makes this export
import InlineWorker from "../tasks/main.ts?worker&inline";

export function spawn(): Worker {
  return new InlineWorker();
}
