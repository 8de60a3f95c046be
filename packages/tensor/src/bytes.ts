import { type DType, DTYPES } from "./dtype.ts";
import { decodeMinifloat, encodeMinifloat } from "./minifloat.ts";
import { contiguous, elementCount, fromStorage, type Tensor, zeros } from "./tensor.ts";

/**
 * Reads row-major little-endian elements of `DTYPES[dtype].bytes` bytes each.
 * Shares memory with `bytes` when it is aligned and already in the storage's form.
 */
export function fromBytes(dtype: DType, shape: readonly number[], bytes: Uint8Array): Tensor {
  const { storage, lanes, bits, minifloat, kind, bytes: width } = DTYPES[dtype];
  const count = elementCount(shape);
  if (bytes.length !== count * width) {
    throw new RangeError(`${dtype}[${shape.join(", ")}] takes ${count * width} bytes`);
  }
  if (!minifloat && bits >= 8) {
    const aligned = bytes.byteOffset % storage.BYTES_PER_ELEMENT ? new Uint8Array(bytes) : bytes;
    return fromStorage(
      dtype,
      shape,
      new storage(aligned.buffer, aligned.byteOffset, count * lanes),
    );
  }
  const result = zeros(dtype, shape);
  const spare = 32 - bits;
  for (let i = 0; i < count; i++) {
    const raw = width === 2 ? bytes[2 * i] | (bytes[2 * i + 1] << 8) : bytes[i];
    if (minifloat) result.data[i] = decodeMinifloat(minifloat, raw);
    else if (kind === "boolean") result.data[i] = raw === 0 ? 0 : 1;
    else result.data[i] = kind === "signed" ? (raw << spare) >> spare : (raw << spare) >>> spare;
  }
  return result;
}

/** The inverse of `fromBytes`. May share memory with the tensor. */
export function toBytes(tensor: Tensor): Uint8Array {
  const { data } = contiguous(tensor);
  const { minifloat, bits, bytes: width } = DTYPES[tensor.dtype];
  if (!minifloat && bits >= 8) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  const raw = width === 2 ? new Uint16Array(data.length) : new Uint8Array(data.length);
  for (let i = 0; i < data.length; i++) {
    const value = Number(data[i]);
    raw[i] = minifloat ? encodeMinifloat(minifloat, value) : value & ((1 << bits) - 1);
  }
  return new Uint8Array(raw.buffer);
}
