// A frame is a u32 and a u64, little-endian: the lengths of the JSON header and of the payload
// that follow. HTTP bodies and the worker's pipes both carry frames.
import { BridgeError } from "./error.ts";

const PREFIX_BYTES = 12;
const MAX_HEADER_BYTES = 2 ** 22;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Everything of a frame but its payload. */
export function frameHead(header: unknown, payloadBytes = 0): Uint8Array {
  const json = encoder.encode(JSON.stringify(header));
  const head = new Uint8Array(PREFIX_BYTES + json.length);
  const view = new DataView(head.buffer);
  view.setUint32(0, json.length, true);
  view.setBigUint64(4, BigInt(payloadBytes), true);
  head.set(json, PREFIX_BYTES);
  return head;
}

export function totalLength(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

export interface FrameHead {
  readonly header: unknown;
  readonly payloadBytes: number;
}

/** Reads frames from a stream while holding one chunk of it at a time. */
export class FrameReader {
  readonly #source: AsyncIterator<Uint8Array, unknown>;
  #chunk: Uint8Array = new Uint8Array(0);

  constructor(source: AsyncIterator<Uint8Array, unknown>) {
    this.#source = source;
  }

  async head(): Promise<FrameHead> {
    const prefix = new DataView((await this.bytes(PREFIX_BYTES)).buffer);
    const headerBytes = prefix.getUint32(0, true);
    if (headerBytes > MAX_HEADER_BYTES) {
      throw new BridgeError("too-large", "The frame's header is over 4 MiB, or it is no frame.");
    }
    const json = decoder.decode(await this.bytes(headerBytes));
    try {
      return { header: JSON.parse(json), payloadBytes: Number(prefix.getBigUint64(4, true)) };
    } catch {
      throw new BridgeError("bad-request", "The frame's header is not JSON.");
    }
  }

  /** The next `count` bytes, in a buffer of their own, so that any typed array can view them. */
  async bytes(count: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(count);
    for (let filled = 0; filled < count;) {
      if (this.#chunk.length === 0) await this.#refill();
      const piece = this.#take(count - filled);
      bytes.set(piece, filled);
      filled += piece.length;
    }
    return bytes;
  }

  /** The next `count` bytes as they arrive, uncopied. */
  async *chunks(count: number): AsyncGenerator<Uint8Array> {
    for (let left = count; left > 0;) {
      if (this.#chunk.length === 0) await this.#refill();
      const piece = this.#take(left);
      left -= piece.length;
      yield piece;
    }
  }

  /** Reads to the end, which frees an HTTP connection for its next request. */
  async drain(): Promise<void> {
    while (!(await this.#source.next()).done);
  }

  async #refill(): Promise<void> {
    const next = await this.#source.next();
    if (next.done) throw new BridgeError("bad-request", "The data ends in the middle of a frame.");
    this.#chunk = next.value;
  }

  #take(most: number): Uint8Array {
    const piece = this.#chunk.subarray(0, most);
    this.#chunk = this.#chunk.subarray(piece.length);
    return piece;
  }
}
