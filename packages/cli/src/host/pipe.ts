import { readSync, writeSync } from "node:fs";
import { frameHead, totalLength } from "@refinery/runtime-bridge/client";
import {
  contiguous,
  type DType,
  DTYPES,
  elementCount,
  fromBytes,
  inNumpyType,
  type Tensor,
  toBytes,
} from "@refinery/tensor";

// The bridge's frames, on standard input and output. In a header, `{"$array": [dtype, shape]}` stands
// for the next bytes of the payload. The reads block, which is quickest, and Python waits anyway.

// Starting any worker opens process.stdout, after which a write to a full pipe would fail, not wait.
const { _handle: handle } = process.stdout as { _handle?: { setBlocking(on: boolean): void } };
handle?.setBlocking(true);

/** Undefined when Python has gone. */
function take(length: number): Uint8Array | undefined {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length;) {
    const count = readSync(0, bytes, at, Math.min(length - at, 2 ** 30), null);
    if (count === 0) return undefined;
    at += count;
  }
  return bytes;
}

function put(bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;)
    at += writeSync(1, bytes, at, Math.min(bytes.length - at, 2 ** 30));
}

/** Small frames go in one write, which wakes Python once. */
const SMALL_BYTES = 2 ** 16;

export function receive(): unknown {
  const prefix = take(12);
  if (!prefix) return undefined;
  const view = new DataView(prefix.buffer);
  const header = take(view.getUint32(0, true));
  const payload = take(Number(view.getBigUint64(4, true)));
  if (!header || !payload) return undefined;
  let at = 0;
  const revive = (value: unknown): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(revive);
    if (!("$array" in value))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, revive(item)]));
    const [dtype, shape] = value.$array as [DType, number[]];
    const length = elementCount(shape) * DTYPES[dtype].bytes;
    const tensor = fromBytes(dtype, shape, payload.subarray(at, at + length));
    at += aligned(length);
    return tensor;
  };
  return revive(JSON.parse(Buffer.from(header.buffer).toString()));
}

/** Each array starts at a multiple of 16 bytes, so that both sides can use it where it lies. */
const aligned = (length: number): number => Math.ceil(length / 16) * 16;

export function send(message: unknown): void {
  const parts: Uint8Array[] = [];
  const flatten = (value: unknown): unknown => {
    if (typeof value === "number" && !Number.isFinite(value)) return { $number: String(value) };
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map(flatten);
    if (!("data" in value && ArrayBuffer.isView(value.data)))
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, flatten(item)]));
    const tensor = inNumpyType(contiguous(value as Tensor));
    const bytes = toBytes(tensor);
    parts.push(bytes, new Uint8Array(aligned(bytes.length) - bytes.length));
    return { $array: [tensor.dtype, tensor.shape] };
  };
  const header = flatten(message);
  const length = totalLength(parts);
  const frame = [frameHead(header, length), ...parts];
  for (const part of length > SMALL_BYTES ? frame : [Buffer.concat(frame)]) put(part);
}
