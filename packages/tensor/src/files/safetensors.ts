import { fromBytes } from "../bytes.ts";
import { type DType, DTYPES } from "../dtype.ts";
import { InputError, quoted, within } from "../errors.ts";
import { elementCount, type Tensor } from "../tensor.ts";
import { checkShape } from "./limits.ts";

const DTYPE_OF = new Map<unknown, DType>([
  ["BOOL", "i1"],
  ["I8", "i8"],
  ["I16", "i16"],
  ["I32", "i32"],
  ["I64", "i64"],
  ["U8", "ui8"],
  ["U16", "ui16"],
  ["U32", "ui32"],
  ["U64", "ui64"],
  ["F8_E4M3", "f8E4M3FN"],
  ["F8_E4M3FNUZ", "f8E4M3FNUZ"],
  ["F8_E5M2", "f8E5M2"],
  ["F8_E5M2FNUZ", "f8E5M2FNUZ"],
  ["F8_E8M0", "f8E8M0FNU"],
  ["BF16", "bf16"],
  ["F16", "f16"],
  ["F32", "f32"],
  ["F64", "f64"],
  ["C64", "complex<f32>"],
]);

/** The format has no magic number: a 64-bit header length, then a JSON object. */
export function isSafetensors(bytes: Uint8Array): boolean {
  return bytes[8] === 0x7b && bytes.subarray(4, 8).every((byte) => byte === 0);
}

function damaged(): InputError {
  return new InputError("it is cut short or damaged. Save or download the file again.");
}

export function readSafetensors(bytes: Uint8Array): Map<string, Tensor> {
  const end = 8 + new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  if (end > bytes.length) throw damaged();
  let header: Record<string, Record<string, unknown> | null>;
  try {
    header = JSON.parse(new TextDecoder().decode(bytes.subarray(8, end)));
  } catch {
    throw damaged();
  }
  const data = bytes.subarray(end);
  // Arrays may not overlap, or a small file could ask for any amount of memory.
  let unclaimed = data.length;
  const read = (entry: Record<string, unknown> | null): Tensor => {
    if (!Array.isArray(entry?.shape) || !Array.isArray(entry.data_offsets)) throw damaged();
    const dtype = DTYPE_OF.get(entry.dtype);
    if (!dtype) {
      const name = quoted(JSON.stringify(entry.dtype) ?? "");
      throw new InputError(`elements of type ${name} cannot be read. Save them as F32.`);
    }
    const shape = checkShape(entry.shape);
    const [first, last] = checkShape(entry.data_offsets);
    unclaimed -= last - first;
    const fits = last <= data.length && unclaimed >= 0;
    if (!fits || last - first !== elementCount(shape) * DTYPES[dtype].bytes) throw damaged();
    return fromBytes(dtype, shape, data.subarray(first, last));
  };
  return new Map(
    Object.entries(header)
      .filter(([key]) => key !== "__metadata__")
      .map(([key, entry]) => [key, within(quoted(key), () => read(entry))]),
  );
}
