import { Worker } from "node:worker_threads";

const HELPER = new URL("../../../cli/src/wasm-helper.ts", import.meta.url).href;

/** The command's helper thread, from its source. */
export function spawnHelper(): Worker {
  const script = `import("tsx/esm/api").then(({ tsImport }) => tsImport(${JSON.stringify(HELPER)}, ${JSON.stringify(HELPER)}))`;
  return new Worker(script, { eval: true });
}
