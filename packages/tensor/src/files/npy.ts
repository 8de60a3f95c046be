import { zipSync } from "fflate";
import { fromBytes, toBytes } from "../bytes.ts";
import { type DType, DTYPES } from "../dtype.ts";
import { InputError, quoted } from "../errors.ts";
import { contiguous, elementCount, fromStorage, type Tensor } from "../tensor.ts";
import { transpose } from "../views.ts";
import { checkShape } from "./limits.ts";

const MAGIC = [0x93, 0x4e, 0x55, 0x4d, 0x50, 0x59];

const DTYPE_OF = new Map<string, DType>([
  ["b1", "i1"],
  ["i1", "i8"],
  ["i2", "i16"],
  ["i4", "i32"],
  ["i8", "i64"],
  ["u1", "ui8"],
  ["u2", "ui16"],
  ["u4", "ui32"],
  ["u8", "ui64"],
  ["f2", "f16"],
  ["f4", "f32"],
  ["f8", "f64"],
  ["c8", "complex<f32>"],
  ["c16", "complex<f64>"],
]);
const CODE_OF = new Map([...DTYPE_OF].map(([code, dtype]) => [dtype, code]));

export function isNpy(bytes: Uint8Array): boolean {
  return MAGIC.every((byte, i) => bytes[i] === byte);
}

function elementType(code: string): DType {
  // NumPy has no name for bfloat16 and saves JAX's as two raw bytes; no other float is saved so.
  const dtype = code === "V2" ? "bf16" : DTYPE_OF.get(code);
  if (dtype) return dtype;
  const what = { O: "pickled Python objects", U: "text", S: "text", M: "dates", m: "durations" };
  const held = what[code[0] as keyof typeof what] ?? `elements of type ${quoted(code)}`;
  throw new InputError(`it holds ${held}. Save plain numbers, as with array.astype("float64").`);
}

function swapped(bytes: Uint8Array, width: number): Uint8Array {
  const result = new Uint8Array(bytes.length);
  // Widths are powers of two, so this mirrors each byte within its element.
  for (let i = 0; i < bytes.length; i++) result[i] = bytes[i ^ (width - 1)];
  return result;
}

export function readNpy(bytes: Uint8Array): Tensor {
  const damaged = () => new InputError("its header is cut short or damaged. Save it again.");
  if (bytes.length < 12) throw damaged();
  const version = bytes[6];
  if (version < 1 || version > 3) {
    throw new InputError(`it is in version ${version} of the .npy format; 1 to 3 can be read.`);
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = version === 1 ? 10 : 12;
  const end = start + (version === 1 ? view.getUint16(8, true) : view.getUint32(8, true));
  if (end > bytes.length) throw damaged();
  const header = new TextDecoder().decode(bytes.subarray(start, Math.min(end, start + 0xffff)));
  if (/['"]descr['"]\s*:\s*\[/.test(header)) {
    throw new InputError(
      "it is a structured array. Save each field as an array: numpy.savez(path, **{name: array[name] for name in array.dtype.names}).",
    );
  }
  const descr = /['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]+)['"]/.exec(header);
  const order = /['"]fortran_order['"]\s*:\s*(True|False)/.exec(header);
  const sizes = /['"]shape['"]\s*:\s*\(([\dL,\s]*)\)/.exec(header);
  if (!descr || !order || !sizes) throw damaged();
  const dtype = elementType(descr[2]);
  const shape = checkShape((sizes[1].match(/\d+/g) ?? []).map(Number));
  const { bytes: width, lanes } = DTYPES[dtype];
  let data = bytes.subarray(end);
  const needed = elementCount(shape) * width;
  if (data.length !== needed) {
    const cause = isNpy(data.subarray(needed))
      ? "Several arrays were saved to one file: use numpy.savez."
      : "It is cut short or damaged: save it again.";
    throw new InputError(
      `${dtype}[${shape.join(", ")}] takes ${needed} bytes, but it holds ${data.length}. ${cause}`,
    );
  }
  if (descr[1] === ">") data = swapped(data, width / lanes);
  if (order[1] === "False") return fromBytes(dtype, shape, data);
  const axes = shape.map((_, axis) => axis).reverse();
  return contiguous(transpose(fromBytes(dtype, shape.toReversed(), data), axes));
}

/** A type that NumPy lacks becomes the type of its storage, which holds every value exactly. */
export function inNumpyType(tensor: Tensor): Tensor {
  if (CODE_OF.has(tensor.dtype)) return tensor;
  const { storage } = DTYPES[tensor.dtype];
  const wider = (["i8", "ui8", "i64", "f32"] as const).find((t) => DTYPES[t].storage === storage);
  return fromStorage(wider ?? "f32", tensor.shape, contiguous(tensor).data);
}

export function writeNpy(tensor: Tensor): Uint8Array<ArrayBuffer> {
  const plain = inNumpyType(tensor);
  const descr = (DTYPES[plain.dtype].bytes === 1 ? "|" : "<") + CODE_OF.get(plain.dtype);
  const shape = plain.shape.join(", ") + (plain.shape.length === 1 ? "," : "");
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape}), }`;
  const length = Math.ceil((fields.length + 11) / 64) * 64 - 10;
  const data = toBytes(plain);
  const bytes = new Uint8Array(10 + length + data.length);
  bytes.set([...MAGIC, 1, 0, length & 0xff, length >> 8]);
  bytes.set(new TextEncoder().encode(`${fields.padEnd(length - 1)}\n`), 10);
  bytes.set(data, 10 + length);
  return bytes;
}

/** Uncompressed, as numpy.savez writes it. The same arrays always give the same bytes. */
export function writeNpz(arrays: Iterable<readonly [string, Tensor]>): Uint8Array<ArrayBuffer> {
  const files = [...arrays].map(([key, tensor]) => [`${key}.npy`, writeNpy(tensor)] as const);
  if (
    files.reduce((sum, [name, bytes]) => sum + bytes.length + 4 * name.length + 100, 0) >=
    2 ** 32
  ) {
    throw new InputError("An .npz file written here holds under 4 GiB. Save each array as .npy.");
  }
  return zipSync(Object.fromEntries(files), { level: 0, mtime: new Date(1980, 0, 2) });
}
