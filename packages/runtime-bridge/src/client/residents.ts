import type { Resident } from "@refinery/engines";
import { byteSize } from "@refinery/ir";
import { type DType, fromBytes, type Tensor } from "@refinery/tensor";
import type { Signature } from "../protocol/messages.ts";
import type { Caller } from "./caller.ts";

export function lengthOf({ dtype, shape }: Signature): number {
  return Number(byteSize(dtype, shape));
}

/** Sends the buffers that were disposed in one turn of the event loop in one request. */
export function releaser(call: Caller): (buffer: string) => void {
  const buffers: string[] = [];
  const flush = (): void => {
    // A bridge that cannot be reached drops old buffers by itself.
    call("release", { buffers: buffers.splice(0) }).catch(() => undefined);
  };
  return (buffer) => {
    if (buffers.push(buffer) === 1) queueMicrotask(flush);
  };
}

export class DeviceBuffer implements Resident {
  readonly resident = true;
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly buffer: string;
  readonly #call: Caller;
  readonly #release: () => void;
  /** The owner, and each request under way: a release must not overtake those. */
  #holders = 1;
  #disposed = false;

  constructor({ dtype, shape }: Signature, buffer: string, call: Caller, release: () => void) {
    this.dtype = dtype;
    this.shape = shape;
    this.buffer = buffer;
    this.#call = call;
    this.#release = release;
  }

  static async holding<T>(buffers: readonly DeviceBuffer[], work: () => Promise<T>): Promise<T> {
    if (buffers.some((buffer) => buffer.#disposed)) throw new Error("the resident was disposed");
    for (const buffer of buffers) buffer.#holders++;
    try {
      return await work();
    } finally {
      for (const buffer of buffers) buffer.#letGo();
    }
  }

  async read(): Promise<Tensor> {
    const read = () => this.#call("read", { buffer: this.buffer });
    const { payload } = await DeviceBuffer.holding([this], read);
    return fromBytes(this.dtype, this.shape, payload[0]);
  }

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    this.#letGo();
  }

  #letGo(): void {
    if (--this.#holders === 0) this.#release();
  }
}
