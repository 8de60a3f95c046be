import { InputError } from "../errors.ts";

/** Array files past these are refused. The manual lists them in docs/reference/limits.md. */
export const ARRAY_LIMITS = {
  unpackedBytes: 2 ** 31,
  /** One array of an HDF5 file, which passes through WebAssembly's memory. */
  datasetBytes: 2 ** 30,
  /** HDF5 stores an array in chunks. These count those of a file, and those that one row crosses. */
  chunks: 2 ** 24,
  rowChunks: 2 ** 17,
  archiveEntries: 65_535,
  textBytes: 2 ** 28,
  /** Counted by what parts them, so empty cells, the words of notes and JSON's lists count too. */
  textValues: 2 ** 25,
  rank: 64,
} as const;

/** Checks a shape that a file claims, before anything is allocated for it. */
export function checkShape(shape: readonly unknown[]): number[] {
  if (shape.length > ARRAY_LIMITS.rank) {
    throw new InputError(`it has more than ${ARRAY_LIMITS.rank} axes, which is the limit.`);
  }
  return shape.map((size) => {
    if (typeof size === "number" && Number.isSafeInteger(size) && size >= 0) return size;
    throw new InputError("its shape is not a list of sizes. The file is damaged: save it again.");
  });
}
