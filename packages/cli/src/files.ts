import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import {
  access,
  constants,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import type { InputFile } from "@refinery/ir";
import { InputError } from "@refinery/tensor";

/** Node reads no larger file in one piece. */
const MAX_BYTES = 2 ** 31 - 1;
const MAX_FOLDER_FILES = 65_535;

function checkSize(name: string, size: number): void {
  if (size > MAX_BYTES) throw new InputError(`${name} is over the limit of 2 GiB. Split it up.`);
}

async function readStream(name: string, stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    checkSize(name, (size += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** `-` is standard input. */
export async function readInput(path: string): Promise<InputFile> {
  const name = path === "-" ? "<stdin>" : path;
  let buffer: Buffer;
  if (path === "-") buffer = await readStream(name, process.stdin);
  else {
    const info = await stat(path);
    if (info.isDirectory()) throw new InputError(`${path} is a folder. Name a file in it.`);
    checkSize(name, info.size);
    // A pipe, as `<(…)` gives, has no size to check beforehand.
    buffer = await (info.isFile() ? readFile(path) : readStream(name, createReadStream(path)));
  }
  // A plain view, because a Buffer's `slice` does not copy.
  return { name, bytes: new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length) };
}

/** A file, or all the files under a folder, as an exporter may save a model. */
export async function readInputs(path: string): Promise<InputFile[]> {
  if (path === "-" || !(await stat(path)).isDirectory()) return [await readInput(path)];
  const paths: string[] = [];
  let size = 0;
  for (const folders = [path]; folders.length > 0;) {
    const folder = folders.pop() as string;
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const inner = join(folder, entry.name);
      if (entry.name.startsWith(".")) continue;
      if (entry.isDirectory()) folders.push(inner);
      if (!entry.isFile()) continue;
      checkSize(path, (size += (await stat(inner)).size));
      if (paths.push(inner) > MAX_FOLDER_FILES) {
        throw new InputError(`${path} holds over ${MAX_FOLDER_FILES} files. Name the model's own.`);
      }
    }
  }
  const files: InputFile[] = [];
  for (const inner of paths.sort()) files.push(await readInput(inner));
  return files;
}

/** `-` is standard output. A file that is there is replaced only by a whole new one. */
export async function writeOutput(
  path: string,
  data: string | Uint8Array | Iterable<Uint8Array>,
): Promise<void> {
  if (path === "-") {
    const chunks = typeof data === "string" || data instanceof Uint8Array ? [data] : data;
    // It stops when the reader has gone. Any other fault is for the stream's own listener.
    for (const chunk of chunks)
      if (await new Promise((done) => process.stdout.write(chunk, done))) break;
    return;
  }
  const existing = await stat(path).catch(() => undefined);
  // A device or a pipe, such as /dev/null, must not be replaced.
  if (existing && !existing.isFile()) return writeFile(path, data);
  if (existing) await access(path, constants.W_OK);
  const target = existing ? await realpath(path) : path;
  // Not write-file-atomic, which takes a short write on a full disk for a whole one.
  const partial = join(dirname(target), `.refinery-${randomUUID()}.partial`);
  try {
    await writeFile(partial, data, { flag: "wx", flush: true, mode: existing?.mode });
    await rename(partial, target);
  } catch (fault) {
    await rm(partial, { force: true });
    throw Object.assign(fault as Error, { path });
  }
}

/** Finds a missing or read-only folder before long work, not after it. */
export async function checkWritable(path: string): Promise<void> {
  if (path !== "-") await access(dirname(path), constants.W_OK);
}

/** For a module made from `models`, which cannot be had back from it. */
export async function checkDerivedOutput(path: string, models: readonly string[]): Promise<void> {
  await checkWritable(path);
  if (/^\.(py|onnx|npz|npy|csv)$/i.test(extname(path)))
    throw new InputError(
      `This writes a module, so ${path} should end in .mlir or .refinery. \`refinery convert\` makes other formats of that.`,
    );
  const [target, ...sources] = await Promise.all(
    [path, ...models].map((each) => realpath(each).catch(() => undefined)),
  );
  if (target !== undefined && sources.includes(target))
    throw new InputError(`${path} is the model itself, which would be lost. Choose another name.`);
}
