// Where the worker's code is, and how it reaches a machine that does not have it.
import { Buffer } from "node:buffer";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// The same place beside src/server and beside the bundle in dist/cli.
export const WORKER_FOLDER = fileURLToPath(new URL("../worker", import.meta.url));

/**
 * They make Python run each line of its input as it comes. `-c` would need quotes, and `ssh` takes
 * off one more pair of those than `srun` does.
 */
export const PEER_FLAGS = "-q -i";

/** One line of Python that starts the worker. It writes `greeting`, and from then on frames. */
export function bootstrapLine(greeting: string): string {
  const read = (name: string): string => readFileSync(join(WORKER_FOLDER, name), "utf8");
  const names = readdirSync(WORKER_FOLDER).filter((name) => name.endsWith(".py"));
  const sources = Object.fromEntries(names.map((name) => [name, read(name)]));
  const program = `${read("bootstrap.py")}\nstart(${JSON.stringify(sources)}, "${greeting}")`;
  return `import base64; exec(base64.b64decode("${Buffer.from(program).toString("base64")}"))\n`;
}

/** Reads up to the greeting, since a login may print anything. The worker then waits for us. */
export async function skipToGreeting(
  chunks: AsyncIterator<Uint8Array, unknown>,
  greeting: string,
): Promise<void> {
  for (let tail = ""; !tail.includes(greeting);) {
    const next = await chunks.next();
    if (next.done) return;
    tail = tail.slice(-greeting.length) + Buffer.from(next.value).toString("latin1");
  }
}
