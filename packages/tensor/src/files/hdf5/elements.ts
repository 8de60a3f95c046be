// A dataset's elements as they are stored, whichever program wrote them.
import { type Dataset, type Metadata, Module as hdf5 } from "h5wasm";
import { fromBytes } from "../../bytes.ts";
import type { DType } from "../../dtype.ts";
import { InputError } from "../../errors.ts";
import { elementCount, type Tensor } from "../../tensor.ts";
import { ARRAY_LIMITS, checkShape } from "../limits.ts";

/** HDF5's classes of types. */
const [INTEGER, FLOAT, STRING, BITFIELD, COMPOUND, REFERENCE, ENUM, COMPLEX] = [
  0, 1, 3, 4, 6, 7, 8, 11,
];

/** As h5py, MATLAB and Julia name the two parts. */
const COMPLEX_PARTS = new Set(["r i", "real imag", "re im"]);

export function refuse(what: string, way = "Save it as a plain array of numbers."): never {
  throw new InputError(`it ${what}. ${way}`);
}

function isComplexPair({ size, compound_type: parts }: Metadata): boolean {
  const members = parts?.members ?? [];
  return (
    COMPLEX_PARTS.has(members.map(({ name }) => name.toLowerCase()).join(" ")) &&
    members.every(
      (part, i) => part.type === FLOAT && part.size === size / 2 && part.offset === i * part.size,
    )
  );
}

function elementType(metadata: Metadata): DType {
  const { type, size, signed, enum_type: choices } = metadata;
  const bits = 8 * size;
  // h5py's booleans are an enumeration, and Julia's a bit field.
  const isFlag =
    choices?.members.FALSE === 0 && choices.members.TRUE === 1 && choices.nmembers === 2;
  if (size === 1 && (isFlag || type === BITFIELD)) return "i1";
  if ((type === INTEGER || type === ENUM) && [8, 16, 32, 64].includes(bits)) {
    return `${signed ? "i" : "ui"}${bits}` as DType;
  }
  if (type === FLOAT && [16, 32, 64].includes(bits)) return `f${bits}` as DType;
  if ((type === COMPLEX || isComplexPair(metadata)) && (bits === 64 || bits === 128)) {
    return bits === 64 ? "complex<f32>" : "complex<f64>";
  }
  if (type === STRING) refuse("holds text");
  if (type === REFERENCE) refuse("is a list of other objects, such as a cell array");
  if (type === COMPOUND)
    refuse("is a record with fields", "Save each field as an array of its own.");
  return refuse(`holds ${bits}-bit elements of a kind that StableHLO does not have`);
}

/** In the description of a 16-bit float: its size, offset and precision, which its layout follows. */
const SHORT_FLOAT = [2, 0, 0, 0, 0, 0, 16, 0];
/** IEEE's: the place and width of the exponent, and of the mantissa. */
const HALF = [10, 5, 0, 10];

/**
 * Whether the file describes a 16-bit float other than IEEE's, such as bfloat16. h5wasm gives only a
 * float's size, but HDF5 never compresses the description of a type.
 */
export function hasOddShortFloats(bytes: Uint8Array): boolean {
  const holds = (at: number, pattern: number[]) =>
    pattern.every((byte, i) => bytes[at + i] === byte);
  for (let at = bytes.indexOf(2, 4); at >= 0; at = bytes.indexOf(2, at + 1)) {
    const isFloat = (bytes[at - 4] & 0xf) === FLOAT && holds(at, SHORT_FLOAT);
    if (isFloat && !holds(at + SHORT_FLOAT.length, HALF)) return true;
  }
  return false;
}

export const isShortFloat = ({ metadata }: Dataset) => elementType(metadata) === "f16";

/** Along each axis. */
function chunkCounts({ shape, chunks }: Metadata): number[] {
  return (shape ?? []).map((size, axis) => (chunks ? Math.ceil(size / chunks[axis]) : 1));
}

export const chunkCount = ({ metadata }: Dataset) => elementCount(chunkCounts(metadata));

/** HDF5 takes 4 kB for each chunk of a read, and NetCDF makes a chunk of each time step. */
const CHUNKS_AT_ONCE = 4096;

/** What reading it would allocate. Throws for one that cannot be read. */
export function checkedBytes({ metadata }: Dataset): number {
  elementType(metadata);
  if (!metadata.shape) refuse("holds no value");
  // Where its sources are absent, HDF5 gives fill values and no error.
  if (metadata.virtual_sources) refuse("is a view of other datasets", "Save a copy of its values.");
  const bytes = checkShape(metadata.shape).reduce((all, size) => all * size, metadata.size);
  if (bytes > ARRAY_LIMITS.datasetBytes) refuse("is over the limit of 1 GiB", "Save it as .npy.");
  if (elementCount(chunkCounts(metadata).slice(1)) > ARRAY_LIMITS.rowChunks)
    refuse(`has over ${ARRAY_LIMITS.rowChunks} chunks in a row`, "Save it in larger chunks.");
  return bytes;
}

/** Deflate, shuffle, Fletcher-32, szip, n-bit and scale-offset. Others are plug-ins. */
const LAST_FILTER = 6;

function readSlabs({ metadata, file_id: file, path }: Dataset, height: number, to: number): void {
  const [rows, ...rest] = metadata.shape ?? [];
  const step = height * Math.ceil(CHUNKS_AT_ONCE / elementCount(chunkCounts(metadata).slice(1)));
  for (let row = 0; row < rows; row += step) {
    const count = [Math.min(step, rows - row), ...rest].map(BigInt);
    const [offset, strides] = [count.map(() => 0n).with(0, BigInt(row)), count.map(() => 1n)];
    const at = to + row * elementCount(rest) * metadata.size;
    hdf5.get_dataset_data(file, path, count, offset, strides, BigInt(at));
  }
}

/** In row-major order. h5wasm's own `value` would make an object of each complex number. */
export function readElements(dataset: Dataset): Tensor {
  const { metadata, file_id: file, path } = dataset;
  const length = checkedBytes(dataset);
  const plugin = dataset.filters.find(({ id }) => id > LAST_FILTER);
  if (plugin) {
    refuse(
      `is compressed with ${plugin.name || `filter ${plugin.id}`}`,
      "Save it with gzip, or uncompressed.",
    );
  }
  const start = hdf5._malloc(Math.max(length, 1)) >>> 0;
  if (start === 0) refuse("does not fit in memory", "Save it as .npy.");
  try {
    // HDF5 leaves the place of elements that were never written as it finds it.
    hdf5.HEAPU8.fill(0, start, start + length);
    if (!metadata.chunks) hdf5.get_dataset_data(file, path, null, null, null, BigInt(start));
    else if (length > 0) readSlabs(dataset, metadata.chunks[0], start);
    return fromBytes(
      elementType(metadata),
      metadata.shape ?? [],
      hdf5.HEAPU8.slice(start, start + length),
    );
  } finally {
    hdf5._free(start);
  }
}
