import type { Writable } from "node:stream";

/** Waits while the stream is full. Writes to a closed stream are dropped: its owner reports that. */
export async function write(stream: Writable, bytes: Uint8Array): Promise<void> {
  if (stream.destroyed || stream.writableEnded || stream.write(bytes)) return;
  await new Promise<void>((resolve) => {
    const done = (): void => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}

/** Bytes whose length is known before they are. */
export interface Payload {
  readonly length: number;
  readonly chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export const NO_PAYLOAD: Payload = { length: 0, chunks: [] };
